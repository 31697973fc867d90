"""Tensors on disk: safetensors, with a format version, notes and a checksum. Nothing is pickled."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from wmlib.errors import InputError
from wmlib.files import is_foreign, write_atomically
from wmlib.formats import FORMAT, upgraded

MOST_BYTES = 100_000_000
MARK, MARK_OFFSET = b'{"__metadata__":{"wmlib"', 8  # still there in a file that was cut short


def checksum(tensors: dict[str, Tensor], notes: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(notes, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].reshape(-1).view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def pack(tensors: dict[str, Tensor], notes: dict[str, Any]) -> bytes:
    """The contents of a file."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = {"format": FORMAT, "notes": notes, "sha256": checksum(plain, notes)}
    # One entry, because safetensors writes several in no fixed order.
    return save(plain, {"wmlib": json.dumps(header)})


def write(path: Path, tensors: dict[str, Tensor], notes: dict[str, Any]) -> None:
    """Write in one step, so that an interruption leaves any old file whole."""
    write_atomically(path, pack(tensors, notes))


def check_replaceable(path: Path) -> None:
    """Other libraries give their weights the same names as ours."""
    if is_foreign(path, MARK, MARK_OFFSET):
        raise InputError(f"wmlib did not write {path}, so will not replace it. Use another folder.")


def read(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and notes that `write` was given."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES // 10**6} MB")
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["wmlib"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        version = header["format"]
        if version <= FORMAT and header["sha256"] != checksum(tensors, header["notes"]):
            raise ValueError("its checksum does not match")
    except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
        cause = "wmlib did not write it" if isinstance(error, KeyError) else error
        raise InputError(
            f"The weights {path} are damaged or unreadable ({cause})."
            " Reinstall wmlib, or make them again with `wmlib train` or `wmlib reproduce`."
        ) from None
    if version > FORMAT:
        raise InputError(f"The weights {path} have format {version}: upgrade wmlib to read them.")
    return tensors, upgraded(header["notes"]) if version == 1 else header["notes"]

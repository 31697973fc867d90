"""Tensors on disk: safetensors, with a format version, notes and a checksum. Nothing is pickled.

The *notes* are a JSON object that says how the tensors were made, such as a model's settings.
"""

import hashlib
import json
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from wmlib.errors import InputError
from wmlib.files import is_foreign, write_atomically
from wmlib.formats import FORMAT, Record, upgraded

MOST_BYTES = 100_000_000  # in a file that is read
MARK = b'{"__metadata__":{"wmlib"'  # how our files begin, even one that was cut short
MARK_OFFSET = 8  # safetensors first gives the length of its header


def checksum(tensors: dict[str, Tensor], notes: Record) -> str:
    """A digest of the tensors and notes, by which damage to a file is noticed."""
    digest = hashlib.sha256(json.dumps(notes, sort_keys=True).encode())
    for name in sorted(tensors):
        raw = tensors[name].reshape(-1).view(torch.uint8).numpy().tobytes()
        digest.update(name.encode() + raw)
    return digest.hexdigest()


def pack(tensors: dict[str, Tensor], notes: Record) -> bytes:
    """The bytes of a file that holds these tensors, and `notes` on how they were made."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = {"format": FORMAT, "notes": notes, "sha256": checksum(plain, notes)}
    # One entry, because safetensors writes several in no fixed order.
    return save(plain, {"wmlib": json.dumps(header)})


def write(path: Path, tensors: dict[str, Tensor], notes: Record) -> None:
    """Write in one step, so that an interruption leaves any old file whole."""
    write_atomically(path, pack(tensors, notes))


def check_replaceable(path: Path) -> None:
    """Refuse to replace a file that we did not write: other libraries use the same file names."""
    if is_foreign(path, MARK, MARK_OFFSET):
        raise InputError(f"wmlib did not write {path}, so will not replace it. Use another folder.")


def read(path: Path) -> tuple[dict[str, Tensor], Record]:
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

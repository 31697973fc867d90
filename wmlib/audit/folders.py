"""An audit through files: training data and prompts go out, and any program writes the answers."""

import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from tqdm import tqdm

from wmlib.arrays import Array
from wmlib.audit import media, scoring
from wmlib.audit.checks import PROTOCOL, Exam, Question
from wmlib.audit.worlds import Sitting, exam_of
from wmlib.errors import InputError
from wmlib.files import as_path, make_folder


def _write_npz(path: Path, arrays: Mapping[str, tuple[tuple[int, ...], Iterable[Array]]]) -> None:
    """As `numpy.savez_compressed`, but a row at a time: the ball's frames would take a gigabyte."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for key, (shape, rows) in arrays.items():
            first, rest = next(each := iter(rows)), each
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                header = {"descr": first.dtype.str, "fortran_order": False, "shape": shape}
                npy.write_array_header_1_0(file, header)
                for row in tqdm(chain([first], rest), path.name, shape[0], leave=False, delay=2):
                    file.write(row.tobytes())


def export(world: str, folder: str | os.PathLike[str], **settings: Any) -> Path:
    """Write a world's training sets and prompts to a new or empty folder, in one step."""
    sitting, target = Sitting(**settings), as_path(folder).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(
            f"{folder} is not empty, and an export overwrites nothing. Give a new folder."
        )
    exam = exam_of(world)
    make_folder(target)
    questions, size = (
        exam.questions(sitting.seed, sitting.episodes),
        sitting.train or exam.training_size,
    )
    with tempfile.TemporaryDirectory(prefix=".wmlib-", dir=target) as scratch:
        draft, prompts = Path(scratch), {}
        for part in ("train", "prompts", "answers"):
            (draft / part).mkdir()
        for name in exam.trained_on:
            _write_npz(draft / "train" / f"{name}.npz", exam.training(name, sitting.seed, size))
        for name, x in questions.items():
            given: dict[str, Any] = {"frames": x.frames, "steps": x.steps, "seed": sitting.seed}
            if x.actions is not None:
                given |= {"actions": x.actions, "temperature": x.temperature}
            np.savez_compressed(draft / "prompts" / f"{name}.npz", **given)
            checks = [check for check in exam.checks if name in check.prompts]
            prompts[name] = {
                "episodes": len(x.frames),
                "shown": x.frames.shape[1],
                "steps": x.steps,
                "temperature": x.temperature,
                "training": checks[0].training,
                "checks": [check.name for check in checks],
            }
        shutil.copyfile(Path(__file__).with_name(f"{world}.md"), draft / "README.md")
        manifest = {
            "world": world,
            "protocol": PROTOCOL,
            "seed": sitting.seed,
            "episodes": sitting.episodes,
        }
        (draft / "manifest.json").write_text(json.dumps(manifest | {"prompts": prompts}, indent=1))
        for part in ("train", "prompts", "answers", "README.md", "manifest.json"):
            (draft / part).rename(target / part)
    return target


def sitting_of(folder: Path, world: str, wanted: Sitting, stated: Collection[str]) -> Sitting:
    """The settings that a folder was exported with. Any that were `stated` must agree."""
    path = folder / "manifest.json"
    try:
        manifest = json.loads(path.read_bytes())
        theirs = {key: manifest[key] for key in ("world", "protocol", "seed", "episodes")}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is missing or damaged ({error}). `wmlib export` writes it."
        ) from None
    ours = {"world": world, "protocol": PROTOCOL} | wanted.model_dump(
        include={"seed", "episodes"} & set(stated)
    )
    for key, value in ours.items():
        if theirs[key] != value:
            raise InputError(
                f"{folder} was exported with {key} {theirs[key]}, and this audit has {value}."
            )
    return wanted.but(seed=theirs["seed"], episodes=theirs["episodes"])


def answer(exam: Exam, folder: Path, question: Question) -> scoring.Answer | str:
    """The answer in a folder, or why there is none."""
    arrays, films = folder / "answers" / f"{question.name}.npz", folder / "answers" / question.name
    filmed = media.numbered(films) if films.is_dir() else {}
    if arrays.exists() and filmed:
        raise InputError(f"{arrays} and {films} both answer one prompt. Remove one.")
    if arrays.exists():
        return scoring.taken(exam, question, media.from_npz(arrays, question), str(arrays))
    if not filmed:
        return f"there is no answers/{arrays.name}"
    if question.frames.ndim != 5:
        raise InputError(f"{films} holds pictures, but counts must be exact: write {arrays.name}.")
    count = len(question.frames)
    if max(filmed) >= count:
        raise InputError(
            f"{filmed[max(filmed)]} answers no episode: they are numbered 0 to {count - 1}."
        )
    if absent := set(range(count)) - set(filmed):
        return f"answers/{question.name} lacks episode {min(absent):04}"
    parts = (
        exam.clean(str(filmed[n]), media.from_pictures(filmed[n], question)[None])
        for n in range(count)
    )
    return scoring.taken(exam, question, parts, str(films))

"""An audit through files: training data and prompts go out, and any program writes the answers.

A *prompt* is the first frames of some episodes, held in a `Question`, and its *answer* is the
frames that a model predicts next. An *export* is a folder with `train`, `prompts`, an empty
`answers`, and a *manifest* that records the seed, from which the truth can be simulated again. An
`Exam` is all that the audit knows of a world, the gas or the ball, and the *protocol* is the
version of its prompts and scores.
"""

import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from wmlib.arrays import Array
from wmlib.audit import media, scoring
from wmlib.audit.checks import PROTOCOL, Answer, Exam, Question
from wmlib.audit.progress import Progress
from wmlib.audit.worlds import AuditSettings, exam_of
from wmlib.errors import InputError
from wmlib.files import as_path, make_folder

DRAFT_PREFIX = ".wmlib-"  # an export is written in such a subfolder, and then moved into place
SUBFOLDERS = ("train", "prompts", "answers")
CONTENTS = (*SUBFOLDERS, "README.md", "manifest.json")


def _write_npz(path: Path, arrays: Mapping[str, tuple[tuple[int, ...], Iterable[Array]]]) -> None:
    """As `numpy.savez_compressed`, but a row at a time: the ball's frames would take a gigabyte.

    `arrays` maps each name to the whole array's shape, and its rows.
    """
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for key, (shape, rows) in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                for n, row in enumerate(Progress(rows, path.name, shape[0], delay=2)):
                    if n == 0:
                        header = {"descr": row.dtype.str, "fortran_order": False, "shape": shape}
                        npy.write_array_header_1_0(file, header)
                    file.write(row.tobytes())


def _write_export(folder: Path, exam: Exam, settings: AuditSettings) -> None:
    for name in SUBFOLDERS:
        (folder / name).mkdir()
    size = settings.train or exam.training_size
    for name in exam.trained_on:
        _write_npz(folder / "train" / f"{name}.npz", exam.training(name, settings.seed, size))
    prompts = {}
    for name, question in exam.questions(settings.seed, settings.episodes).items():
        arrays = {"frames": question.frames, "steps": question.steps, "seed": settings.seed}
        if question.actions is not None:
            arrays |= {"actions": question.actions, "temperature": question.temperature}
        np.savez_compressed(folder / "prompts" / f"{name}.npz", **arrays)  # type: ignore[arg-type]
        checks = [check for check in exam.checks if name in check.all_prompts]
        prompts[name] = {
            "episodes": len(question.frames),
            "shown": question.frames.shape[1],
            "steps": question.steps,
            "temperature": question.temperature,
            "training": checks[0].training,
            "checks": [check.name for check in checks],
        }
    shutil.copyfile(Path(__file__).with_name(f"{exam.world}.md"), folder / "README.md")
    manifest = {
        "world": exam.world,
        "protocol": PROTOCOL,
        "seed": settings.seed,
        "episodes": settings.episodes,
        "prompts": prompts,
    }
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=1))


def _is_draft(path: Path) -> bool:
    """Whether an export that was killed left this behind."""
    if not (path.name.startswith(DRAFT_PREFIX) and path.is_dir()):
        return False
    return all(entry.name in CONTENTS for entry in path.iterdir())


def export(world: str, folder: str | os.PathLike[str], **settings: object) -> Path:
    """Write a world's training sets and prompts, for any program to answer.

    Parameters
    ----------
    world
        "lattice" or "ball".
    folder
        A new or empty folder. The README.md that is written there says how to answer.
    **settings
        `seed` (0 by default) and `episodes` (200) decide the prompts. `train` is the number of
        videos in each training set: 200 for the gas, and 450 for the ball.

    Returns
    -------
    Path
        The folder, as an absolute path.
    """
    checked = AuditSettings().but(**settings)
    target = as_path(folder).resolve()
    if target.exists() and not (target.is_dir() and all(map(_is_draft, target.iterdir()))):
        raise InputError(
            f"{folder} is not empty, and an export overwrites nothing. Give a new folder."
        )
    exam = exam_of(world)
    make_folder(target)
    for abandoned in filter(_is_draft, target.iterdir()):
        shutil.rmtree(abandoned)
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=target) as draft:
        _write_export(Path(draft), exam, checked)
        for name in CONTENTS:
            Path(draft, name).rename(target / name)
    return target


def export_at(model: object) -> Path | None:
    """The export that `model` is the path of, if it is one."""
    if isinstance(model, str | os.PathLike) and (as_path(model) / "manifest.json").exists():
        return as_path(model).resolve()
    return None


def exported_settings(
    folder: Path, world: str, wanted: AuditSettings, stated: Collection[str]
) -> AuditSettings:
    """The settings that a folder was exported with. Any that the user `stated` must agree."""
    path = folder / "manifest.json"
    try:
        manifest = json.loads(path.read_bytes())
        exported = {key: manifest[key] for key in ("world", "protocol", "seed", "episodes")}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). `wmlib export` writes it.") from None
    expected = {"world": world} | wanted.model_dump(include={"seed", "episodes"} & set(stated))
    if exported["protocol"] not in range(1, PROTOCOL + 1):  # they all have the same prompts
        expected["protocol"] = PROTOCOL
    for key, value in expected.items():
        if exported[key] != value:
            raise InputError(
                f"{folder} was exported with {key} {exported[key]!r}, and this audit has {value!r}."
            )
    return wanted.but(seed=exported["seed"], episodes=exported["episodes"])


def read_answers(
    exam: Exam, folder: Path, questions: Iterable[Question]
) -> dict[str, Answer | str]:
    """For each prompt, the answer in an export's folder, or why there is none."""
    return {question.name: _read_answer(exam, folder, question) for question in questions}


def _read_answer(exam: Exam, folder: Path, question: Question) -> Answer | str:
    """The answer in NAME.npz, NAME.npy or a folder NAME of films, or why there is none."""
    film_folder = folder / "answers" / question.name
    npz = film_folder.with_suffix(".npz")
    alike = sorted(film_folder.parent.glob(f"{question.name}.*"))
    given = [path for path in alike if path in (npz, npz.with_suffix(".npy"))]
    films = media.numbered(film_folder) if film_folder.is_dir() else {}
    if films:
        given.append(film_folder)
    if not given:
        unread = f", and {alike[0].name} is of a kind that is not read" if alike else ""
        return f"there is no answers/{npz.name}{unread}"
    if len(given) > 1:
        raise InputError(f"{given[0]} and {given[1]} both answer one prompt. Remove one.")
    if not films:
        return scoring.taken(exam, question, media.from_arrays(given[0], question), str(given[0]))
    if question.frames.ndim != 5:  # the gas's frames have no colours
        raise InputError(
            f"{film_folder} holds pictures, but counts must be exact: write {npz.name}."
        )
    count = len(question.frames)
    if max(films) >= count:
        raise InputError(
            f"{films[max(films)]} answers no episode: they are numbered 0 to {count - 1}."
        )
    absent = set(range(count)) - set(films)
    if absent:
        return f"answers/{question.name} lacks episode {min(absent):04}"
    episodes = (
        exam.clean(str(path), media.from_pictures(path, question)[None]) for path in films.values()
    )
    answer = scoring.taken(exam, question, episodes, str(film_folder))
    return replace(answer, notes=media.codec_notes(films[0]))

"""The book's chapters, and the parameters that each of them takes."""

import ast
import json
import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import AllowInfNan

from wmlib.errors import InputError, unknown
from wmlib.files import PACKAGE
from wmlib.formats import Record
from wmlib.parameters import Whole, checked

# A wheel carries its own copy of the book; a checkout has it beside the package.
PACKED = Path(__file__).parents[1] / "_source"
IN_CHECKOUT = not PACKED.is_dir()
SOURCE = PACKAGE.parent if IN_CHECKOUT else PACKED
# Stricter than Python's own types, for which True is an integer and nan is a number.
STRICT_TYPES: dict[type, object] = {int: Whole, float: Annotated[float, AllowInfNan(False)]}

Parameters = Mapping[str, object]  # a chapter's parameters, by name


def _parsed(name: str, text: str, default: object) -> object:
    """Text as a list, a mapping or a plain value. A list may be `2,4`, `(2, 4)` or `[2, 4]`."""
    source = text
    if isinstance(default, list | tuple) and not text.lstrip().startswith("["):
        source = f"[{text.strip('() ')}]"
    try:
        return yaml.safe_load(source)
    except yaml.YAMLError:
        raise InputError(f"{name} must be written like {default!r} (got {text}).") from None


def _converted_list(name: str, value: object, default: Sequence[object]) -> list[object]:
    """`value` as a list whose items have the type that the default's items share, if they do."""
    items = checked(name, value, list)
    types = {type(item) for item in default}
    if types == {str}:
        return [str(item) for item in items]
    if types == {int, float}:
        example: object = 0.0
    elif len(types) == 1:
        example = default[0]
    else:
        example = None
    return [_converted(name, item, example) for item in items]


def _converted(name: str, value: object, default: object) -> object:
    """`value`, which may be text such as `1e3` or `false`, in the type of its default."""
    if isinstance(value, str) and isinstance(default, list | tuple | dict | None):
        value = _parsed(name, value, default)
    if default is None:
        return value
    if isinstance(default, list | tuple):
        return _converted_list(name, value, default)
    return checked(name, value, STRICT_TYPES.get(type(default), type(default)))


@dataclass(frozen=True)
class Chapter:
    """A notebook that the table of contents lists."""

    source: Path  # the folder that holds _toc.yml
    file: str  # as in _toc.yml, such as book/lattice/world

    @property
    def name(self) -> str:
        return self.file.removeprefix("book/")

    @property
    def path(self) -> Path:
        return self.source / f"{self.file}.ipynb"

    @cached_property
    def _notebook(self) -> Record:
        """Its JSON. Importing nbformat would hold up every refusal by a second."""
        try:
            notebook = json.loads(self.path.read_bytes())
            return {"cells": notebook["cells"], "metadata": notebook["metadata"]}
        except (ValueError, KeyError) as error:
            raise InputError(f"The chapter {self.name} is not a valid notebook: {error}") from None

    @cached_property
    def defaults(self) -> Parameters:
        """The assignments in the cell tagged `parameters`."""
        sources = [
            "".join(cell["source"])
            for cell in self._notebook["cells"]
            if "parameters" in cell["metadata"].get("tags", [])
        ]
        try:
            return {
                ast.unparse(statement.targets[0]): ast.literal_eval(statement.value)
                for statement in ast.parse("\n".join(sources)).body
                if isinstance(statement, ast.Assign)
            }
        except (SyntaxError, ValueError):
            raise InputError(
                f"The parameters cell of {self.name} must hold only lines like `name = 3`."
            ) from None

    def changes(self, given: Parameters) -> Parameters:
        """Those of `given` that this chapter takes, checked, and that differ from its defaults."""
        changed = {}
        for name, default in self.defaults.items():
            if name in given:
                value = _converted(name, given[name], default)
                # The default is converted too, since a tuple never equals a list.
                if value != _converted(name, default, default):
                    changed[name] = value
        if changed:
            self._check_ranges({**self.defaults, **changed})
        return changed

    def _check_ranges(self, values: Parameters) -> None:
        """Let the settings class that the notebook's metadata names, if any, refuse the values."""
        class_name = self._notebook["metadata"].get("wmlib", {}).get("settings")
        if class_name:
            settings = pkgutil.resolve_name(class_name)
            settings(**{name: values[name] for name in values if name in settings.model_fields})


def described(changes: Parameters) -> str:
    """Parameters as they would be written in a cell, on one line."""
    return ", ".join(f"{name} = {value!r}" for name, value in changes.items())


def _pages(entry: Record, source: Path) -> Iterator[str]:
    """The pages under an entry of _toc.yml. Each may be given with its suffix or without."""
    for key in ("root", "file"):
        if key in entry:
            yield entry[key]
    if "glob" in entry:
        matches = source.glob(entry["glob"].removesuffix(".ipynb") + ".ipynb")
        yield from sorted(path.relative_to(source).as_posix() for path in matches)
    for key in ("parts", "chapters", "sections", "subtrees", "entries"):
        for child in entry.get(key, []):
            yield from _pages(child, source)


def all_chapters(source: Path = SOURCE) -> list[Chapter]:
    """Every notebook in the table of contents, in reading order."""
    toc = yaml.safe_load((source / "_toc.yml").read_text("utf-8"))
    files = [Path(page).as_posix().removesuffix(".ipynb") for page in _pages(toc, source)]
    chapters = [Chapter(source, file) for file in dict.fromkeys(files)]
    return [chapter for chapter in chapters if chapter.path.is_file()]


def _meant_by(typed: str, chapters: Sequence[Chapter]) -> list[Chapter]:
    """The chapters that one name stands for."""
    name = Path(typed).as_posix().lower().removeprefix("book/").removesuffix(".ipynb")
    by_path = []  # lattice/p03_recall, or the whole of lattice
    by_stem = []  # p03_recall
    by_prefix = []  # p03 or lattice/p03
    for chapter in chapters:
        full_name = chapter.name.lower()
        stem = chapter.path.stem.lower()
        if f"{full_name}/".startswith(f"{name}/") or chapter.path == Path(typed).resolve():
            by_path.append(chapter)
        elif stem == name:
            by_stem.append(chapter)
        elif full_name.startswith(f"{name}_") or stem.startswith(f"{name}_"):
            by_prefix.append(chapter)
    if by_path:
        return by_path
    found = by_stem or by_prefix
    if not found:
        raise unknown("chapter", typed, (chapter.name for chapter in chapters))
    if len(found) > 1:
        candidates = ", ".join(chapter.name for chapter in found)
        raise InputError(f"{typed!r} could be any of: {candidates}.")
    return found


def select(names: Sequence[str], source: Path = SOURCE) -> list[Chapter]:
    """The chapters meant by `names`, in reading order. No names at all mean every chapter."""
    chapters = all_chapters(source)
    if not names:
        return chapters
    chosen = {chapter for name in names for chapter in _meant_by(name, chapters)}
    return [chapter for chapter in chapters if chapter in chosen]


def plan(chapters: Sequence[Chapter], given: Parameters) -> dict[Chapter, Parameters]:
    """Each chapter's changed parameters. A name that none of them takes is refused."""
    known = sorted({name for chapter in chapters for name in chapter.defaults})
    for name in given:
        if name not in known:
            raise unknown("parameter", name, known)
    return {chapter: chapter.changes(given) for chapter in chapters}

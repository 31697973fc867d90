"""The book's chapters, and the parameters that each of them takes."""

import ast
import json
import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import AllowInfNan

from wmlib.errors import InputError, unknown
from wmlib.files import PACKAGE
from wmlib.parameters import Whole, checked

# A wheel carries its own copy of the book; a checkout has it beside the package.
PACKED = Path(__file__).parents[1] / "_source"
IN_CHECKOUT = not PACKED.is_dir()
SOURCE = PACKAGE.parent if IN_CHECKOUT else PACKED
KINDS: dict[type, Any] = {int: Whole, float: Annotated[float, AllowInfNan(False)]}


def _like(default: Any, name: str, value: Any) -> Any:
    """`value`, which may be text such as `1e3`, `false`, `2,4` or `[2, 4]`, as a default's type."""
    if isinstance(value, str) and isinstance(default, list | tuple | dict | None):
        bare = isinstance(default, list | tuple) and not value.lstrip().startswith("[")
        try:
            value = yaml.safe_load(f"[{value.strip('() ')}]" if bare else value)
        except yaml.YAMLError:
            raise InputError(f"{name} must be written like {default!r} (got {value}).") from None
    if not isinstance(default, list | tuple):
        return (
            value
            if default is None
            else checked(name, value, KINDS.get(type(default), type(default)))
        )
    kinds = {type(item) for item in default}
    example = 0.0 if kinds == {int, float} else default[0] if len(kinds) == 1 else None
    return [
        _like(example, name, str(x) if kinds == {str} else x) for x in checked(name, value, list)
    ]


@dataclass(frozen=True)
class Chapter:
    source: Path  # the folder that holds _toc.yml
    file: str  # as in _toc.yml, such as book/lattice/world

    @property
    def name(self) -> str:
        return self.file.removeprefix("book/")

    @property
    def path(self) -> Path:
        return self.source / f"{self.file}.ipynb"

    @cached_property
    def _notebook(self) -> tuple[list[Any], dict[str, Any]]:
        """Its cells and metadata. Importing nbformat would hold up every refusal by a second."""
        try:
            notebook = json.loads(self.path.read_bytes())
            return notebook["cells"], notebook["metadata"]
        except (ValueError, KeyError) as error:
            raise InputError(f"The chapter {self.name} is not a valid notebook: {error}") from None

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The assignments in the cell tagged `parameters`."""
        cells = (c for c in self._notebook[0] if "parameters" in c["metadata"].get("tags", []))
        try:
            lines = [line for cell in cells for line in ast.parse("".join(cell["source"])).body]
            return {
                ast.unparse(line.targets[0]): ast.literal_eval(line.value)
                for line in lines
                if isinstance(line, ast.Assign)
            }
        except (SyntaxError, ValueError):
            raise InputError(
                f"The parameters cell of {self.name} must hold only lines like `name = 3`."
            ) from None

    def changes(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `given` that this chapter takes, checked, and that differ from its defaults.

        A value must have its default's type. The notebook's metadata may name a settings class,
        under wmlib.settings, which then checks the ranges.
        """
        values = {
            name: _like(default, name, given[name])
            for name, default in self.defaults.items()
            if name in given
        }
        changed = {
            n: x for n, x in values.items() if x != _like(self.defaults[n], n, self.defaults[n])
        }
        if changed and (named := self._notebook[1].get("wmlib", {}).get("settings")):
            settings = pkgutil.resolve_name(named)
            merged = self.defaults | changed
            settings(**{name: merged[name] for name in merged if name in settings.model_fields})
        return changed


def described(changes: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {value!r}" for name, value in changes.items())


def _files(entry: Any, source: Path) -> Iterator[str]:
    """The pages under an entry of _toc.yml. Each may be given with its suffix or without."""
    yield from (entry[key] for key in ("root", "file") if key in entry)
    if "glob" in entry:
        matches = source.glob(entry["glob"].removesuffix(".ipynb") + ".ipynb")
        yield from sorted(path.relative_to(source).as_posix() for path in matches)
    for key in ("parts", "chapters", "sections", "subtrees", "entries"):
        for child in entry.get(key, []):
            yield from _files(child, source)


def all_chapters(source: Path = SOURCE) -> list[Chapter]:
    """Every notebook in the table of contents, in reading order."""
    toc = yaml.safe_load((source / "_toc.yml").read_text("utf-8"))
    files = dict.fromkeys(Path(x).as_posix().removesuffix(".ipynb") for x in _files(toc, source))
    chapters = (Chapter(source, file) for file in files)
    return [chapter for chapter in chapters if chapter.path.is_file()]


def select(names: Sequence[str], source: Path = SOURCE) -> list[Chapter]:
    """The chapters meant by `names`: paths, parts such as `lattice`, or stems such as `p03`."""
    chapters = all_chapters(source)
    chosen = set() if names else set(chapters)
    for typed in names:
        path = Path(typed).resolve()
        name = Path(typed).as_posix().lower().removeprefix("book/").removesuffix(".ipynb")
        whole = [
            c for c in chapters if f"{c.name.lower()}/".startswith(f"{name}/") or c.path == path
        ]
        stems = [c for c in chapters if c.path.stem.lower() == name]
        starts = [
            c
            for c in chapters
            if any(x.lower().startswith(f"{name}_") for x in (c.name, c.path.stem))
        ]
        found = whole or stems or starts
        if not found:
            raise unknown("chapter", typed, (chapter.name for chapter in chapters))
        if not whole and len(found) > 1:
            raise InputError(f"{typed!r} could be any of: {', '.join(c.name for c in found)}.")
        chosen.update(found)
    return [chapter for chapter in chapters if chapter in chosen]


def plan(chapters: Sequence[Chapter], given: Mapping[str, Any]) -> dict[Chapter, dict[str, Any]]:
    """Each chapter's changed parameters. A name that none of them takes is refused."""
    known = sorted({name for chapter in chapters for name in chapter.defaults})
    for name in given:
        if name not in known:
            raise unknown("parameter", name, known)
    return {chapter: chapter.changes(given) for chapter in chapters}

"""A result as text, and as a file for a paper.

A *result* is an *audit*, the report on one model's checks, or a *comparison* of several audits. The
two are written alike. Each file starts with a *mark* that shows which command wrote it, so that
saving never replaces a file of the user's.
"""

import csv
import io
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Protocol

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from wmlib.errors import InputError, video_library
from wmlib.files import PACKAGE, as_path, is_foreign, make_folder, write_atomically

TEMPLATES = Environment(
    loader=FileSystemLoader([PACKAGE / "audit" / "templates", PACKAGE / "figures"]),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEXTS = (".html", ".htm", ".json", ".csv", ".tex")
FILMS = (".gif", ".mp4")
PAGE = '<!DOCTYPE html>\n<html lang="en"><meta name="generator" content="wmlib '
# How each command's files begin, so that a result replaces only another of its kind.
MARKS = {
    "audit": {".json": '{"protocol": ', ".csv": "protocol,world,model,seed,episodes,check,"},
    "compare": {".json": '{"models": ', ".csv": "model,results,"},
}
LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"≤": r"$\le$", "≥": r"$\ge$", "−": "$-$", "′": "$'$"}
)


class Result(Protocol):
    """What can be saved."""

    command: ClassVar[str]  # the one that makes it

    @property
    def title(self) -> str: ...
    def table(self) -> list[list[str]]: ...
    def records(self) -> Sequence[Mapping[str, object]]: ...
    def as_json(self) -> Mapping[str, object]: ...
    def _repr_html_(self) -> str: ...


def render(template: str, **values: object) -> str:
    """Fill in one of the Jinja templates."""
    return TEMPLATES.get_template(template).render(values)


def aligned(table: Sequence[Sequence[str]]) -> str:
    """Rows of cells as plain text, in columns."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def _csv(records: Sequence[Mapping[str, object]]) -> str:
    def inert(cell: object) -> object:
        """A spreadsheet would run text that starts like a formula."""
        return re.sub(r"^(?=\s*[-+=@]|[\t\r])", "'", cell) if isinstance(cell, str) else cell

    text = io.StringIO()
    csv.writer(text).writerows([records[0], *(map(inert, row.values()) for row in records)])
    return text.getvalue()


def _latex(result: Result) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(" ".join(cell.split()).translate(LATEX) for cell in cells)

    table = result.table()
    return render(
        "table.tex",
        command=result.command,
        columns=len(table[0]),
        title=line([result.title]),
        lines=[line(row) for row in table],
    )


def check_destination(path: Path, command: str = "audit") -> None:
    """An earlier result of the same command may be replaced. Nothing else may."""
    suffix = path.suffix.lower()
    allowed = TEXTS + FILMS if command == "audit" else TEXTS
    if suffix not in allowed:
        raise InputError(f"The name must end in one of {', '.join(allowed)} (got {path}).")
    marks = MARKS[command] | {".tex": f"% wmlib {command}"}
    mark = marks.get(suffix, PAGE + command)
    # A film has no mark, so none is ever replaced.
    is_taken = os.path.lexists(path) if suffix in FILMS else is_foreign(path, mark.encode())
    if is_taken:
        what = "an audit report" if command == "audit" else "a comparison"
        raise InputError(f"{path} exists and is not {what}. Choose another name.")
    if suffix == ".mp4":
        video_library()
    make_folder(path.parent)


def save(result: Result, destination: str | os.PathLike[str]) -> None:
    """Write a result in the text format that the suffix names."""
    path = as_path(destination)
    check_destination(path, result.command)
    match path.suffix.lower():
        case ".json":
            text = json.dumps(result.as_json()) + "\n"
        case ".csv":
            text = _csv(result.records())
        case ".tex":
            text = _latex(result)
        case _:
            text = render("page.html", result=result)
    write_atomically(path, text)

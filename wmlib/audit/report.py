"""An audit as one self-contained HTML file."""

from html import escape
from pathlib import Path

from wmlib.errors import InputError
from wmlib.files import PACKAGE, is_foreign, make_folder, write_atomically

OPENING = '<!DOCTYPE html>\n<html lang="en"><meta name="generator" content="wmlib audit 1">'


def check_destination(path: Path) -> None:
    """An earlier report may be replaced. Nothing else may."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report's name must end in .html (got {path}).")
    if is_foreign(path, OPENING.encode()):
        raise InputError(f"{path} exists and is not an audit report. Choose another name.")
    make_folder(path.parent)


def write_report(path: Path, name: str, body: str) -> None:
    check_destination(path)
    title = f"Audit of {escape(name)}"
    style = (PACKAGE / "figures" / "book.css").read_text("utf-8")
    write_atomically(
        path,
        f'{OPENING}<meta charset="utf-8"><title>{title}</title>\n'
        '<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">\n'
        f"<style>{style}\n:root {{ color-scheme: light dark; }} body {{ max-width: 60rem; "
        "margin: auto; padding: 1rem; font-family: system-ui, sans-serif; }</style>\n"
        f"<h1>{title}</h1>\n{body}</html>\n",
    )

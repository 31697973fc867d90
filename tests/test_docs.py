"""The examples in the README and the reference part must run."""

import re
import shlex

import click
import nbformat
import pytest

from tests.programs import ROOT
from wmlib.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "book/reference").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.full
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_a_pages_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {})


def test_every_documented_command_parses():
    lines = [line for page in PAGES for text in blocks(page, "bash") for line in text.splitlines()]
    calls = [m[1] for line in lines if (m := re.match(r"(?:wmlib|python do\.py) ([^\[]*)$", line))]
    assert len(calls) > 10
    for name, *arguments in (shlex.split(call, comments=True) for call in calls):
        if name not in ("test", "lab"):
            main.commands[name].make_context(name, arguments, click.Context(main))


def prose(name):
    """What a chapter's `say` calls wrote, each on one line."""
    cells = nbformat.read(ROOT / "book" / name, 4).cells
    outputs = (x.get("data", {}) for cell in cells for x in cell.get("outputs", []))
    return "\n".join(x.get("text/markdown") or x.get("text/html", "") for x in outputs)


def findings(text):
    return re.findall(r"^\d\. (\*\*.*?)(?=^\S|\Z)", text, re.M | re.S)


def figures(text):
    return set(re.findall(r"(?<![\w/.])\d+(?:\.\d+)?%?", text))


def test_the_readmes_figures_are_the_opening_pages():
    pairs = findings(PAGES[0].read_text("utf-8")), findings(prose("intro.ipynb"))
    assert len(pairs[0]) == 4
    for ours, theirs in zip(*pairs, strict=True):
        assert set() < figures(ours) <= figures(theirs), ours


def test_the_opening_pages_figures_stand_on_the_pages_that_it_links():
    for finding in findings(prose("intro.ipynb")):
        pages = " ".join(map(prose, re.findall(r"\]\((.*?)[#)]", finding)))
        assert figures(finding) <= figures(re.sub(r"<(script|style).*?</\1>|<.*?>", " ", pages)), (
            finding
        )

"""The examples in the README and the reference part must run."""

import re
import shlex

import click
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

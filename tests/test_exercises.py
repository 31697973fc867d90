"""Exercises have solutions that run, and a chapter's text follows its parameters."""

import re

import nbformat
import pytest

from tests.programs import ROOT
from wmbook.publish.chapters import Chapter, all_chapters
from wmbook.publish.execute import execute

WITHOUT_EXERCISES = {"intro", "lattice/claim", "beyond/ball_and_gas"}  # they run no experiment
# The chapter, its changed parameters, and words that its outputs must then hold.
CHANGES = [
    ("beyond/walls", {"push_east": -3.0, "slits": 5}, "piled up to the west"),
    ("beyond/diffusion", {"sampling_steps": 1}, "for each frame: 1."),
    ("beyond/past", {"word": "HELLO"}, "HELLO"),
    ("lattice/p03_recall", {"videos": 50}, "Your run differs from ours"),
]


@pytest.mark.parametrize("chapter", all_chapters(), ids=lambda chapter: chapter.name)
def test_a_chapter_has_one_or_two_exercises_whose_solutions_show_something(chapter):
    cells = nbformat.read(chapter.path, 4).cells
    asked = [place for place, cell in enumerate(cells) if "**Exercise " in cell.source]
    assert len(asked) in ((0,) if chapter.name in WITHOUT_EXERCISES else (1, 2))
    for place in asked:
        solution = cells[place + 1]
        assert {"solution", "hide-cell"} <= set(solution.metadata.tags) and solution.outputs


@pytest.mark.full
@pytest.mark.parametrize(("name", "changes", "words"), CHANGES, ids=[x[0] for x in CHANGES])
def test_a_changed_chapter_runs_to_its_end_and_says_what_was_run(name, changes, words):
    [(_, text)] = execute({Chapter(ROOT, f"book/{name}"): changes})
    outputs = [x for cell in nbformat.reads(text, 4).cells for x in cell.get("outputs", [])]
    shown = " ".join(str(y) for x in outputs for y in x.get("data", x).values())
    assert words in " ".join(shown.split())


@pytest.mark.parametrize("chapter", all_chapters(), ids=lambda chapter: chapter.name)
def test_no_assertion_can_stop_a_reader_and_no_markup_needs_the_site(chapter):
    for cell in nbformat.read(chapter.path, 4).cells:
        if cell.cell_type == "markdown":
            assert not re.search(r":::|```\{|\{\w+(:\w+)?\}`", cell.source)
        elif "assert " in cell.source:
            assert "assert " not in cell.source.partition("with claims():")[0]
            assert not re.search(r"^assert ", cell.source, re.M)

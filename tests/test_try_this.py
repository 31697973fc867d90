"""A reader who follows a chapter's "Try this" reaches its end, and is told nothing false."""

import re

import nbformat
import pytest

from tests.programs import ROOT
from wmbook.publish.chapters import Chapter, all_chapters
from wmbook.publish.execute import execute

DIFFERS = "Your run differs from ours"
# The chapter, what is replaced and by what, and words that its outputs must then hold.
EDITS = [
    ("beyond/audit", "return history", "return 0.99 * history", "does not keep matter"),
    ("beyond/scaling", "one_step = False", "one_step = True", "at the first frame"),
    ("beyond/walls", "push = 3 *", "push = -3 *", "momentum"),
    ("beyond/diffusion", "sampling_steps = 12", "sampling_steps = 1", "roughness"),
    ("beyond/past", 'word = "WORLD"', 'word = "HELLO"', "each place: HELLO"),
    ("beyond/agents_tested", "lit = 8", "lit = 2", "From frame 2 on"),
    ("lattice/p03_recall", "videos = 200", "videos = 50", DIFFERS),
]  # fmt: skip


@pytest.mark.full
@pytest.mark.parametrize(("name", "old", "new", "words"), EDITS, ids=[x[0] for x in EDITS])
def test_an_edited_chapter_runs_to_its_end(tmp_path, name, old, new, words):
    notebook = nbformat.read(ROOT / f"book/{name}.ipynb", 4)
    cell = next(x for x in notebook.cells if x.cell_type == "code" and old in x.source)
    cell.source = cell.source.replace(old, new)
    nbformat.write(notebook, tmp_path / "edited.ipynb")
    [(_, text)] = execute({Chapter(tmp_path, "edited"): {}})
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

"""What `wmlib book --update` puts into the stored chapters must be up to date."""

import copy
import re

import nbformat
import numpy as np
import pytest

from tests.outputs import INLINED, difference
from tests.programs import ROOT
from wmbook.publish import citations
from wmbook.publish.chapters import all_chapters
from wmbook.publish.notebooks import clean
from wmlib.figures import player
from wmlib.figures.film import asset

each_chapter = pytest.mark.parametrize("chapter", all_chapters(), ids=lambda chapter: chapter.name)


def test_a_comparison_skips_the_players_script_and_nothing_else():
    film = player({"gas": np.zeros((2, 4, 4))}, "A caption.", "Nothing.")
    assert difference(film, film.replace("setInterval", "setTimeout"), learned=False) is None
    assert difference(2 * film, film + film.replace("A caption", "Other words"), learned=False)


@each_chapter
def test_a_chapter_carries_the_current_player(chapter):
    current = {asset("player.css") + asset(script) for script in ("player.js", "inspector.js")}
    for cell in nbformat.read(chapter.path, 4).cells:
        for output in cell.get("outputs", []):
            html = output.get("data", {}).get("text/html", "")
            stale = [text[:40] for text in INLINED.findall(html) if text not in current]
            assert not stale, "Run `wmlib book --update`."


@each_chapter
def test_a_chapter_is_stored_clean_and_its_citations_lead_to_entries(chapter):
    notebook = nbformat.read(chapter.path, 4)
    cleaned = copy.deepcopy(notebook)
    clean(cleaned)
    assert [x.metadata for x in cleaned.cells] == [x.metadata for x in notebook.cells]
    text = " ".join(cell.source for cell in notebook.cells)
    cited = set(re.findall(r"bibliography\.md#?(\w*)\)", text))
    assert cited <= set(citations.read_references(ROOT))


def test_the_bibliography_is_up_to_date_and_needs_no_site():
    page = (ROOT / citations.PAGE).read_text("utf-8")
    assert page == citations.bibliography(ROOT), "Run `wmlib book --update`."
    assert "## hardy1973\n\nHardy, Pomeau, de Pazzis. Time evolution" in page
    assert "{" not in page

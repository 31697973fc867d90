"""What `wmlib book --update` puts into the stored chapters must be up to date."""

import nbformat
import numpy as np
import pytest

from tests.outputs import INLINED, difference
from wmbook.publish.chapters import all_chapters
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

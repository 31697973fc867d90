"""The regression run must be able to fail."""

import re

import nbformat
import numpy as np
import pytest

from tests.outputs import difference
from tests.programs import ROOT, python
from wmbook.publish.chapters import all_chapters
from wmlib import ball
from wmlib.figures import figure, player, show


def change_a_number(notebook):
    output = next(o for c in notebook.cells for o in c.get("outputs", []) if "text" in o)
    output.text = re.sub(r"\d", lambda digit: str((int(digit[0]) + 1) % 10), output.text, count=1)


def change_a_plot(notebook):
    cell = next(cell for cell in notebook.cells if "two guesses" in cell.source)
    cell.source = cell.source.replace("between.mean", "0.999 * between.mean")


def never_run(notebook):
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None


@pytest.mark.parametrize(
    ("spoil", "report"),
    [
        (None, "passed"),
        (change_a_number, "Stored:"),
        (change_a_plot, "A plot differs"),
        (never_run, "never run"),
    ],
)
def test_nbval_passes_a_chapter_only_as_it_was_stored(tmp_path, spoil, report):
    notebook = nbformat.read(ROOT / "book/lattice/p12_guessed_world.ipynb", 4)
    if spoil:
        spoil(notebook)
    nbformat.write(notebook, tmp_path / "chapter.ipynb")
    settings = ["-c", ROOT / "pyproject.toml", "-p", "no:cacheprovider"]
    done = python("-m", "pytest", "-x", *settings, tmp_path / "chapter.ipynb")
    assert done.returncode == (1 if spoil else 0), done.stdout
    assert report in done.stdout


def test_every_notebook_is_in_the_contents():
    notebooks = {p for p in (ROOT / "book").rglob("*.ipynb") if ".ipynb_checkpoints" not in p.parts}
    assert notebooks == {chapter.path.resolve() for chapter in all_chapters()}


@pytest.mark.parametrize("chapter", all_chapters(), ids=lambda chapter: chapter.name)
def test_a_chapter_has_parameters_and_was_run_cleanly_from_the_top(chapter):
    cells = [cell for cell in nbformat.read(chapter.path, 4).cells if cell.cell_type == "code"]
    assert chapter.defaults
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for cell in cells:
        tags = set(cell.metadata.get("tags", []))
        assert not any(o.output_type == "error" or o.get("name") == "stderr" for o in cell.outputs)
        # Only a widget may escape comparison, and then the site must not show it.
        assert {tag for tag in tags if tag.startswith("nbval")} <= {"nbval-ignore-output"}
        assert "nbval-ignore-output" not in tags or tags & {"remove-cell", "remove-output"}
        assert "NBVAL" not in cell.source
    assert str(ROOT) not in chapter.path.read_text("utf-8")


@pytest.mark.parametrize(
    ("stored", "fresh", "agree"),
    [
        ("r is 0.731 over 200", "r is 0.732 over 200", True),
        ("r is 0.731 over 200", "r is 0.131 over 200", False),
        ("r is 0.731 over 200", "slope is 0.731 over 200", False),
        ("1.0e-05", "1.1e-05", True),
        ("1.0e-05", "9.9e-02", False),
        ("1.0e-05", "1.0e-06", False),
        ("0.0", "0.09", False),
        ("3 lost", "4 lost", False),
    ],
)
def test_only_a_networks_numbers_may_differ_and_only_slightly(stored, fresh, agree):
    assert (difference(stored, fresh, learned=True) is None) == agree
    assert difference(stored, fresh, learned=False)


def plot(y=1.0, band=1.0, bar=1.0, name="law", flip=False, order=1, dots=1.0):
    fig, (axes, picture) = figure(1, 2)
    x = np.linspace(500, 2000, 20)
    axes.plot(x, y * 20 / x[::order], label=name)
    axes.fill_between(x, 20 / x - 1e-5 * band, 20 / x + 1e-5 * band)
    axes.errorbar(x, 20 / x, 1e-5 * bar)
    axes.scatter(x, dots * 20 / x)
    axes.set(ylim=(0, 0.06))
    picture.imshow(np.eye(4), origin="lower" if flip else "upper")
    return show(fig, "", "")


@pytest.mark.parametrize(
    "change",
    [
        {"y": 1.03},
        {"dots": 1.03},
        {"band": 1.2},
        {"bar": 1.2},
        {"name": "x"},
        {"flip": 1},
        {"order": -1},
    ],
    ids=str,
)
def test_every_part_of_a_plot_is_compared(change):
    assert difference(plot(), plot(y=1.001), learned=True) is None
    assert difference(plot(), plot(y=1.001), learned=False)
    assert difference(plot(), plot(**change), learned=True) == "A plot differs."


def test_every_frame_of_a_film_is_compared():
    film = ball.fresh(1).frames(0, 24)[0]
    late, faint = film.copy(), film.copy()
    late[20], faint[20, 5, 5] = film[19], film[20, 5, 5] + 1
    stored, *others = (player({"a": x}, "", "") for x in (film, faint, late))
    assert [difference(stored, x, learned=True) for x in others] == [None, "A film differs."]

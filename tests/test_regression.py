"""The regression run must be able to fail."""

import re

import nbformat
import pytest

from tests.guard import Learned
from tests.programs import ROOT, python
from wmlib.publish.chapters import all_chapters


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
        (change_a_number, "mismatch 'stdout'"),
        (change_a_plot, "mismatch 'text/html'"),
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


def test_learned_output_may_differ_only_slightly_and_only_in_numbers():
    stored = Learned("r is 0.731 over 200 episodes")
    assert stored.__ne__("r is 0.732 over 200 episodes") is False
    assert stored != "r is 0.131 over 200 episodes"
    assert stored != "slope is 0.731 over 200 episodes"

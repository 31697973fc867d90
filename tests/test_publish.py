"""`wmlib book`, on a book of two tiny chapters."""

import json
import shutil
import subprocess
import zipfile

import matplotlib
import nbformat
import numpy as np
import pytest
from filelock import FileLock
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tests.programs import ROOT, contents, killed_once, posix, python, wmlib
from wmbook.publish import site
from wmbook.publish.chapters import plan, select
from wmbook.publish.execute import execute
from wmlib.errors import InputError, RunError
from wmlib.figures import pictures, show


def write_chapter(source, name, code, text=""):
    cells = [
        new_markdown_cell(f"# {name}\n\n{text}"),
        new_code_cell("count = 3\nfast = True", metadata={"tags": ["parameters"]}),
        new_code_cell(code),
    ]
    nbformat.write(
        new_notebook(cells=cells, metadata={"language_info": {"name": "python"}}),
        source / f"book/{name}.ipynb",
    )


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    source = tmp_path / "source é"
    (source / "book").mkdir(parents=True)
    for name in ("_config.yml", "book/references.bib"):
        shutil.copy(ROOT / name, source / name)
    (source / "_toc.yml").write_text("format: jb-book\nroot: book/one\nchapters:\n- file: book/two")
    write_chapter(source, "one", "print('answer', count * 111, fast)", "$x^2$")
    write_chapter(source, "two", "import sys; print(sys.prefix)")
    return source


def test_a_build_uses_parameters_keeps_foreign_files_and_survives_failures(source, tmp_path):
    for private in (".env", "scratch.ipynb"):
        (source / "book" / private).write_text("private")
    out, before = tmp_path / "out", contents(source)
    html = site.build(["one"], {"count": "1e1", "fast": "false"}, out, source)
    page = (html / "book/one.html").read_text()
    assert "answer 1110 False" in page
    assert "not the headline run" in page
    assert "built with count = 10, fast = False" in (html / "book/two.html").read_text()
    assert "<math" in page
    assert contents(source) == before
    assert 'href="../wmlib-source.zip"' in page
    assert not any(word in page for word in ("github.com", "colab", "binder"))
    with zipfile.ZipFile(html / "wmlib-source.zip") as archive:
        names = {name.removeprefix("wmlib-source/") for name in archive.namelist()}
    assert {"book/one.ipynb", "wmlib/cli/book.py", "book/wmbook/publish/site.js"} <= names
    assert not names & {"book/.env", "book/scratch.ipynb"}

    (html / "CNAME").write_text("mine")
    (html / ".git/refs").mkdir(parents=True)
    (html / ".git/objects").mkdir()
    (html / ".git/objects/a").touch(0o444)
    good = contents(html)
    write_chapter(source, "two", "1 / 0")
    with pytest.raises(RunError, match=r"chapter two failed .* ZeroDivisionError"):
        site.build(["two"], {}, out, source)
    write_chapter(source, "two", "1", "[nowhere](missing.ipynb)")
    with pytest.raises(RunError, match="missing"):
        site.build(["two"], {}, out, source)
    with FileLock(out / ".wmlib-work/lock"), pytest.raises(RunError, match="Another build"):
        site.build([], {}, out, source)
    assert contents(html) == good

    write_chapter(source, "two", "1")
    html.rename(out / ".wmlib-work/previous")  # as if killed between the two renames
    remote = "https://me:secret@github.com/made-up/book.git"
    subprocess.run(["git", "init", "--quiet", source], check=True)
    subprocess.run(["git", "remote", "add", "origin", remote], cwd=source, check=True)
    site.build(["one"], {}, out, source)
    page = (html / "book/one.html").read_text()
    assert 'href="https://github.com/made-up/book"' in page
    assert "google.com/github/made-up/book/blob/colab-notebooks/book/one.ipynb" in page
    assert "mybinder.org/v2/gh/made-up/book/HEAD?urlpath=lab/tree/book/one.ipynb" in page
    notebook = (html / "_sources/book/one.ipynb").read_text()
    assert "%pip install git+https://github.com/made-up/book`" in notebook
    assert "secret" not in page + notebook
    assert (html / "CNAME").read_text() == "mine"
    assert (html / ".git/refs").is_dir()
    assert "headline" not in (html / "book/one.html").read_text()


BUILD = """
import resource, sys
from pathlib import Path
from wmlib.figures import pictures, show
from wmbook.publish import site
source, out, most_bytes = sys.argv[1:]
resource.setrlimit(resource.RLIMIT_FSIZE, (int(most_bytes),) * 2)
site.build(["two"], {}, Path(out), Path(source))
"""


@pytest.mark.full
@posix
def test_the_last_good_site_survives_a_rival_a_kill_and_a_full_disk(source, tmp_path):
    out, started = tmp_path / "out", tmp_path / "started"
    good = contents(site.build(["one"], {}, out, source))

    write_chapter(source, "two", f"import time; open({str(started)!r}, 'w'); time.sleep(600)")
    stalled = killed_once(started.exists, "-c", BUILD, source, out, -1)
    with stalled, pytest.raises(RunError, match="Another build"):
        site.build(["one"], {}, out, source)
    assert contents(out / "html") == good

    write_chapter(source, "two", "print('recovered')")
    for most_bytes in (5_000, 300_000):  # too little for our own copies, and then for Sphinx's
        assert "File too large" in python("-c", BUILD, source, out, most_bytes).stderr
        assert contents(out / "html") == good
    assert python("-c", BUILD, source, out, -1).returncode == 0
    assert "recovered" in (out / "html/book/two.html").read_text()


def test_an_out_that_cannot_hold_the_site_is_refused(source, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be made"):
        site.build([], {}, tmp_path / "file", source)
    (tmp_path / "html").symlink_to(source)
    with pytest.raises(InputError, match="is a link"):
        site.build([], {}, tmp_path, source)


def test_a_folder_that_is_not_our_site_is_left_alone(source, tmp_path):
    (tmp_path / "html").mkdir()
    (tmp_path / "html/index.html").write_text("mine")
    with pytest.raises(InputError, match="not a site that wmlib built"):
        site.build([], {}, tmp_path, source)
    with pytest.raises(InputError, match="outside the book"):
        site.build([], {}, source / "book/out", source)
    assert (tmp_path / "html/index.html").read_text() == "mine"


def test_a_rerun_changes_no_byte_and_ignores_registered_kernels(source, tmp_path, monkeypatch):
    spec = tmp_path / "jupyter/kernels/python3/kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": ["false"], "display_name": "x", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    [(chapter, first)] = execute(plan(select(["two"], source), {}))
    chapter.path.write_text(first)
    assert list(execute({chapter: {}})) == [(chapter, first)]


def test_a_dead_kernel_is_named(source):
    write_chapter(source, "two", "import os; os._exit(1)")
    with pytest.raises(RunError, match="died in the chapter two"):
        list(execute(plan(select(["two"], source), {})))


@pytest.mark.parametrize(
    "name", ["p03", "P03", "lattice/p03_recall", "book/lattice/p03_recall.ipynb"]
)
def test_a_chapter_can_be_named_in_several_ways(name):
    assert [chapter.name for chapter in select([name])] == ["lattice/p03_recall"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["p13"], "Unknown chapter 'p13'"),
        (["-p", "sede", "1"], "Did you mean 'seed'"),
        (["-p", "seed", "1O"], "seed must be a valid integer"),
        (["-p", "seed", "false"], "seed must be a valid integer"),
        (["-p", "videos", "-5"], "videos must be greater"),
        (["-p", "size", "64"], "word is 29 blocks wide"),
        (["--update", "-p", "seed", "1"], "takes no -p"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(tmp_path, arguments, cause):
    done = wmlib("book", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not any(tmp_path.iterdir())


def run_one(source, name="two", **parameters):
    [(_, text)] = execute(plan(select([name], source), parameters))
    return nbformat.reads(text, 4)


def test_a_run_folds_solutions_and_leads_citations_to_their_entries(source):
    page = "reference/bibliography.md"
    text = f"[Vafa et al., 2025]({page}), [Hutton]({page}) and [Vafa]({page})"
    write_chapter(source, "two", "1 + 1", text)
    path = source / "book/two.ipynb"
    notebook = nbformat.read(path, 4)
    notebook.cells[2].metadata.tags = ["solution", "hide-cell"]
    nbformat.write(notebook, path)
    prose, parameters, solution = run_one(source).cells
    assert solution.metadata.jupyter == {"source_hidden": True, "outputs_hidden": True}
    assert solution.metadata.mystnb["code_prompt_show"] == "Show the solution"
    assert "jupyter" not in parameters.metadata
    # Two works have Vafa as their first author, so the last link cannot be decided.
    assert prose.source.endswith(f"({page}#vafa2025), [Hutton]({page}#golly) and [Vafa]({page})")


@pytest.mark.parametrize("entry", ["file: book/Mine.ipynb", "file: ./book/Mine", "glob: book/M*"])
def test_a_chapter_is_run_however_it_is_listed(source, tmp_path, entry):
    (source / "_toc.yml").write_text(f"format: jb-book\nroot: book/one\nchapters:\n- {entry}")
    write_chapter(source, "Mine", "1 / 0")
    assert [chapter.name for chapter in select([], source)] == ["one", "Mine"]
    assert select(["Mine"], source) == select(["mine.ipynb"], source) == select([], source)[1:]
    with pytest.raises(RunError, match="ZeroDivisionError"):
        site.build(["Mine"], {}, tmp_path / "out", source)


UNTIDY = """
import warnings, ipywidgets, matplotlib.pyplot as plt
from IPython.display import display
warnings.warn("a font is missing")
display(ipywidgets.IntSlider())
print(open("beside.txt").read(), plt.rcParams["image.origin"], "intruder" in globals())
plt.plot([1, 2]);
"""


def test_a_chapter_runs_the_same_whatever_the_readers_settings(
    source, tmp_path, monkeypatch, capfd
):
    write_chapter(source, "two", UNTIDY)
    notebook = nbformat.read(path := source / "book/two.ipynb", 4)
    notebook.metadata.update(
        kept := {"authors": [{"name": "A"}], "jupytext": {"formats": "ipynb,py"}}
    )
    nbformat.write(notebook, path)
    (source / "book/beside.txt").write_text("neighbour")
    (tmp_path / "matplotlibrc").write_text("image.origin: lower")
    (startup := tmp_path / "profile_default/startup").mkdir(parents=True)
    (startup / "mine.py").write_text("intruder = 1")
    monkeypatch.delenv("MATPLOTLIBRC")
    for name, value in {
        "MPLCONFIGDIR": tmp_path,
        "IPYTHONDIR": tmp_path,
        "MPLBACKEND": "Agg",
    }.items():
        monkeypatch.setenv(name, str(value))

    ran = run_one(source)
    printed, plot = ran.cells[-1].outputs
    assert printed.text == "neighbour upper False\n" and "image/png" in plot.data
    assert kept.items() <= ran.metadata.items()
    assert "a font is missing" in capfd.readouterr().err

    ran.cells[-1].source += "\nwarnings.warn('and another')"
    nbformat.write(ran, path)
    checked = python("-m", "pytest", "-c", ROOT / "pyproject.toml", "-p", "no:cacheprovider", path)
    assert checked.returncode == 0, checked.stdout


def test_the_books_figures_ignore_a_matplotlibrc():
    def drawn():
        return show(pictures({"a": [np.tri(4)]}), "", "")

    usual = drawn()
    with matplotlib.rc_context(
        {"image.origin": "lower", "axes.grid": True, "font.family": "serif"}
    ):
        assert drawn() == usual


@pytest.mark.parametrize("typed", ["2,4", "[2, 4]", "(2, 4e0)", [2, 4]])
def test_a_parameter_may_be_a_list(source, typed):
    notebook = nbformat.read(path := source / "book/two.ipynb", 4)
    notebook.cells[1].source = "sizes = [1, 3]\nnames = ('a',)\nlimit = None"
    nbformat.write(notebook, path)
    [chapter] = select(["two"], source)
    given = {"sizes": typed, "names": "b, c", "limit": "3"}
    assert chapter.changes(given) == {"sizes": [2, 4], "names": ["b", "c"], "limit": 3}
    assert chapter.changes({"sizes": "1,3", "names": "a"}) == {}
    with pytest.raises(InputError, match="sizes must be a valid integer"):
        chapter.changes({"sizes": "1,x"})

"""From the site to running code. Every address here is made up, and none is opened."""

import os
import subprocess
import sysconfig
import tomllib
import venv
import zipfile
from contextlib import contextmanager

import nbformat
import numpy as np
import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

from tests.programs import ROOT, posix, python
from wmbook.publish.chapters import all_chapters
from wmbook.publish.downloads import ARCHIVE, PROJECT_FILES, standalone, write_archive
from wmbook.publish.repository import COLAB_BRANCH, Repository, find_repository, web_address

GITHUB = "https://github.com/made-up/book"
CHAPTER = "book/lattice/p12_guessed_world.ipynb"


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        (GITHUB, GITHUB),
        (f"{GITHUB}.git/", GITHUB),
        ("https://me:secret@github.com/made-up/book.git", GITHUB),
        ("git@github.com:made-up/book.git", GITHUB),
        ("ssh://git@github.com:22/made-up/book", GITHUB),
        ("https://git.example:8443/a/b/c.git", "https://git.example:8443/a/b/c"),
        ("git@github.com-work:made-up/book.git", None),
        ("https://github.com/made-up/<b>", None),
        ("/home/me/book", None),
        ("C:/book", None),
        ("file:///home/me/book", None),
        ("", None),
    ],
)
def test_a_remote_gives_its_web_address_or_none(remote, address):
    assert web_address(remote) == address


def test_only_the_books_own_repository_is_found(tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    installed = tmp_path / ".venv/wmbook"
    installed.mkdir(parents=True)
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    assert find_repository(tmp_path) is None
    subprocess.run(["git", "remote", "add", "origin", GITHUB], cwd=tmp_path, check=True)
    assert find_repository(tmp_path) == Repository(GITHUB)
    assert find_repository(installed) is None

    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://github.com")
    monkeypatch.setenv("GITHUB_REPOSITORY", "made-up/fork")
    monkeypatch.setenv("GITHUB_SHA", "abc123")
    assert find_repository(tmp_path) == Repository("https://github.com/made-up/fork", "abc123")
    assert find_repository(installed) is None


def test_a_service_is_offered_only_where_it_can_read_the_repository():
    on_gitlab = Repository("https://gitlab.com/a/b/c").launchers("x.ipynb")
    assert on_gitlab == {
        "Binder": "https://mybinder.org/v2/gl/a%2Fb%2Fc/HEAD?urlpath=lab/tree/x.ipynb"
    }
    assert Repository("https://git.example/a/b").launchers("x.ipynb") == {}
    workflow = (ROOT / ".github/workflows/book.yml").read_text("utf-8")
    assert f"git push --force origin {COLAB_BRANCH}\n" in workflow


def downloaded(name, repository=None):
    text = standalone((ROOT / name).read_text("utf-8"), name, repository)
    return nbformat.reads(text, 4)


def test_a_downloaded_chapter_names_its_source_and_keeps_its_links():
    notebook = downloaded("book/lattice/p01_laws.ipynb", Repository(GITHUB, "abc123"))
    nbformat.validate(notebook)
    assert f"%pip install git+{GITHUB}@abc123" in notebook.cells[0].source
    prose = " ".join(cell.source for cell in notebook.cells)
    assert f"]({GITHUB}/blob/abc123/book/reference/bibliography.md" in prose


def test_away_from_colab_the_first_cell_installs_nothing_and_says_how():
    cell = downloaded(CHAPTER).cells[1].source
    without_library = python("-I", "-S", "-c", cell)
    assert without_library.stderr.startswith(f"Run `%pip install {ARCHIVE}`")
    with_library = python("-c", cell, cwd=ROOT)
    assert (with_library.returncode, with_library.stdout) == (0, "")


def test_the_wheel_carries_every_page_and_every_file_of_the_download():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    carried = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    assert set(PROJECT_FILES) <= set(carried)
    for chapter in all_chapters():
        assert f"{chapter.file}.ipynb".startswith(tuple(carried))


def write_numpy_wheel(folder, version, files):
    """A stand-in for a release of NumPy, so that pip needs no network."""
    path = folder / f"numpy-{version}-py3-none-any.whl"
    info = f"numpy-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: numpy\nVersion: {version}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "")
        for name, text in files.items():
            wheel.writestr(name, text)
    return path


AS_ON_COLAB = """
import shutil, sys, types, numpy
colab = sys.modules["google.colab"] = types.ModuleType("google.colab")
colab.files = types.SimpleNamespace(upload=lambda: {shutil.copy("../%s", "chosen.zip"): b""})
print(numpy.__version__)
"""


@contextmanager
def kernel_of(interpreter, folder, environment):
    """Yields a function that runs a cell and returns its text, and the kernel's process."""
    manager = KernelManager(transport="ipc", ip=str(folder / "k"))
    command = [str(interpreter), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager._kernel_spec = KernelSpec(argv=command)
    manager.start_kernel(cwd=folder, env=environment)
    client = manager.client()
    client.start_channels()

    def run(code):
        messages = []
        client.execute_interactive(code, output_hook=messages.append, timeout=600)
        contents = [message["content"] for message in messages]
        errors = [f"{x['ename']}: {x['evalue']}" for x in contents if "ename" in x]
        return "".join([x.get("text", "") for x in contents] + errors)

    try:
        client.wait_for_ready(timeout=120)
        yield run, manager.provisioner.process
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.full
@posix
def test_on_colab_a_chapter_installs_the_download_over_an_old_numpy(tmp_path):
    # A new environment, which borrows every package of ours except the library itself.
    venv.create(tmp_path / "env", symlinks=True)
    interpreter = tmp_path / "env/bin/python"
    packages = next(tmp_path.glob("env/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    old = write_numpy_wheel(tmp_path, "1.26.4", {"numpy.py": "__version__ = '1.26.4'"})
    write_numpy_wheel(tmp_path, np.__version__, {})  # empty, so that the borrowed one shows through
    environment = os.environ | {
        "PYTHONPATH": "",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(tmp_path),
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backward
    }
    subprocess.run([interpreter, "-m", "pip", "install", old], env=environment, check=True)
    write_archive(ROOT, tmp_path / ARCHIVE)
    install, *chapter = [x.source for x in downloaded(CHAPTER).cells if x.cell_type == "code"]
    home = tmp_path / "content"
    home.mkdir()

    with kernel_of(interpreter, home, environment) as (run, process):
        assert run(AS_ON_COLAB % ARCHIVE) == "1.26.4\n"
        assert "The kernel restarts to update numpy. Run all cells again." in run(install)
        process.wait(60)  # it ends by itself, and Colab starts another
    with kernel_of(interpreter, home, environment) as (run, _):
        assert run(AS_ON_COLAB % ARCHIVE) == f"{np.__version__}\n"
        assert run(install) == ""
        for cell in chapter:
            assert "Error" not in run(cell)
        assert str(packages) in run("import wmlib; print(wmlib.__file__)")

"""What a reader takes away from the site: the project's source, and chapters that install it."""

import inspect
import posixpath
import re
import tomllib
import zipfile
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from wmbook.publish.chapters import SOURCE, all_chapters
from wmbook.publish.install_cell import install
from wmbook.publish.repository import Repository
from wmlib.files import PACKAGE

ARCHIVE = "wmlib-source.zip"
# The wheel carries these too, so that an installed copy can offer the same download.
PROJECT_FILES = (
    "CHANGELOG.md",
    "CITATION.cff",
    "LICENSE",
    "README.md",
    "_config.yml",
    "_toc.yml",
    "do.py",
    "environment.yml",
    "pyproject.toml",
    "requirements.lock",
)
# These run chapters and build the site. A chapter that is already open in a kernel needs none.
PUBLISHING_TOOLS = ("ipykernel", "ipywidgets", "jupyter-book", "latex2mathml", "papermill")
RELATIVE_LINK = re.compile(r"(?<=\]\()[\w./-]+\.(?:ipynb|md)\b")


def _files_under(folder: Path) -> Iterator[Path]:
    """The files under `folder`, without caches and hidden files, which may be private."""
    for path in sorted(folder.rglob("*")):
        parts = set(path.relative_to(folder).parts) - {".ruff.toml"}
        hidden = any(part.startswith(".") or part in ("__pycache__", "_source") for part in parts)
        if path.is_file() and not hidden:
            yield path


def _source_files(source: Path) -> dict[str, Path]:
    """Each file of the project, by its place in a checkout. An installed copy has no tests."""
    files = {name: source / name for name in PROJECT_FILES if (source / name).is_file()}
    folders = {
        "book": source / "book",
        "book/wmbook": Path(__file__).parents[1],
        "tests": source / "tests",
        "wmlib": PACKAGE,
    }
    chapters = {chapter.path for chapter in all_chapters(source)}
    for name, folder in folders.items():
        for path in _files_under(folder):
            if path.suffix != ".ipynb" or path in chapters:  # any other is the user's own
                files[f"{name}/{path.relative_to(folder).as_posix()}"] = path
    return files


def write_archive(source: Path, target: Path) -> None:
    """Write the project as a zip file, which pip installs and which unpacks to a checkout."""
    with zipfile.ZipFile(target, "w") as archive:
        for name, path in _source_files(source).items():
            entry = zipfile.ZipInfo(f"{target.stem}/{name}")  # with no date, so that builds agree
            entry.external_attr = 0o100644 << 16  # writable, even if our own copy is not
            archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)


def _chapter_requirements() -> list[str]:
    """What the chapters import. Any version of the last two will do, so Colab keeps its own."""
    project = tomllib.loads((SOURCE / "pyproject.toml").read_text("utf-8"))["project"]
    needed = [line for line in project["dependencies"] if not line.startswith(PUBLISHING_TOOLS)]
    return [*needed, "ipywidgets", "pyyaml"]


def _install_cells(repository: Repository | None) -> list[NotebookNode]:
    """A note that says how to install the library, and a cell that does so on Colab."""
    if repository:
        source = f"git+{repository.url}@{repository.revision}".removesuffix("@HEAD")
        steps = f"run `%pip install {source}` in a cell"
    else:
        source = ARCHIVE
        steps = (
            f"download `{ARCHIVE}` from the foot of any page of the book's site, put it beside "
            f"this notebook, run `%pip install {ARCHIVE}` in a cell"
        )
    note = (
        f"This chapter needs the book's library, `wmlib`. To install it, {steps}, and restart the "
        "kernel. On Colab, the next cell installs it for you."
    )
    code = (
        '# @title Install the library on Colab {display-mode: "form"}\n'
        f"{inspect.getsource(install)}\n\n"
        f"install({source!r}, {_chapter_requirements()!r})"
    )
    folded = {"cellView": "form", "jupyter": {"source_hidden": True}}
    return [
        new_markdown_cell(note, id="install-note"),
        new_code_cell(code, id="install", metadata=folded),
    ]


def _link_to_github(notebook: NotebookNode, name: str, repository: Repository) -> None:
    """Point links to other pages at the repository, since a lone notebook has no neighbours."""

    def address(link: re.Match[str]) -> str:
        page = posixpath.normpath(posixpath.join(posixpath.dirname(name), link[0]))
        return f"{repository.url}/blob/{repository.revision}/{page}"

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = RELATIVE_LINK.sub(address, cell.source)


def standalone(text: str, name: str, repository: Repository | None) -> str:
    """The notebook `text`, which lies at `name` in the project, made fit to be opened alone."""
    notebook = nbformat.reads(text, as_version=4)
    notebook = nbformat.v4.upgrade(notebook)  # our cells have ids, which older versions lack
    if repository and repository.host == "github.com":
        _link_to_github(notebook, name, repository)
    notebook.cells[:0] = _install_cells(repository)
    return nbformat.writes(notebook) + "\n"

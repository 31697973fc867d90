"""The bibliography as plain Markdown, which JupyterLab and GitHub show as the site does."""

import re
from pathlib import Path

from nbformat import NotebookNode
from pybtex.database import Entry, parse_file

PAGE = "book/reference/bibliography.md"
MARK = "<!-- `wmlib book --update` writes the rest of this page from references.bib. -->"
CITATION = re.compile(r"\[(?P<text>[^][]+)\]\((?P<page>[./\w]*bibliography\.md)\)")
LINKS = {"doi": "https://doi.org/", "eprint": "https://arxiv.org/abs/", "url": ""}


def read_references(source: Path) -> dict[str, Entry]:
    """The book's references, by their BibTeX keys in lower case."""
    entries = parse_file(source / "book/references.bib").entries
    return {key.lower(): entries[key] for key in entries}


def _plain(text: str) -> str:
    """A BibTeX field without the braces that guard its capitals."""
    return re.sub(r"[{}]", "", text).replace("--", "–")


def _authors(entry: Entry) -> list[str]:
    """The authors' surnames."""
    people = entry.persons.get("author", [])
    return [_plain(" ".join(person.prelast_names + person.last_names)) for person in people]


def _formatted(entry: Entry) -> str:
    """One reference: who wrote it, its title, where it appeared, and where to read it."""
    fields = entry.fields
    place = [fields.get(name) for name in ("journal", "booktitle", "volume", "pages", "year")]
    sentences = [", ".join(_authors(entry)), fields["title"], ", ".join(filter(None, place))]
    ended = [_plain(x) if x.endswith("?") else f"{_plain(x)}." for x in sentences if x]
    links = [f"<{prefix}{fields[name]}>" for name, prefix in LINKS.items() if name in fields]
    return " ".join(ended + links)


def bibliography(source: Path) -> str:
    """The page's text, with its entries up to date.

    Each is headed by its key, which as one lower-case word has the same anchor everywhere.
    """
    opening = (source / PAGE).read_text("utf-8").partition(MARK)[0].rstrip()
    references = read_references(source)
    entries = [f"## {key}\n\n{_formatted(references[key])}" for key in sorted(references)]
    return "\n\n".join([opening, MARK, *entries]) + "\n"


def _anchored(link: re.Match[str], source: Path) -> str:
    """A link to the bibliography, led to the one entry whose first author and year it names."""
    years = re.findall(r"\b\d{4}\b", link["text"])
    keys = [
        key
        for key, entry in read_references(source).items()
        if any(name in link["text"] for name in _authors(entry)[:1])
        and (not years or entry.fields.get("year") in years)
    ]
    return f"[{link['text']}]({link['page']}#{keys[0]})" if len(keys) == 1 else link[0]


def anchor_citations(notebook: NotebookNode, source: Path) -> None:
    """Make the citations in a chapter's Markdown cells lead to their entries."""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = CITATION.sub(lambda link: _anchored(link, source), cell.source)

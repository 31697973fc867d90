"""A Sphinx extension that puts a term's definition first among the results of a search."""

import re

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from wmlib.figures.style import MODELS

GLOSSARY = "book/reference/glossary"


def _parts(name: str) -> set[str]:
    """The names in "recall, V1" or "recall (V1)"."""
    return {part.strip() for part in re.split(r"[,()]", name)} - {""}


def names_of(heading: str) -> set[str]:
    """What a reader may type for a term: its heading, a model's registered label, or ' for ′."""
    names = {heading} | _parts(heading)
    for label, _ in MODELS.values():
        if _parts(label) & names:
            names |= {label} | _parts(label)
    return names | {name.replace("′", "'") for name in names}


def _index_terms(app: Sphinx, tree: nodes.document) -> None:
    """Sphinx's search ranks an index's main entries above every title and word."""
    if app.env.docname != GLOSSARY:
        return
    for section in list(tree.findall(nodes.section)):
        if section.next_node(nodes.section) is None:  # a term, and not a group of terms
            anchor = section["ids"][0]
            names = sorted(names_of(section[0].astext()))
            entries = [("single", name, anchor, "main", None) for name in names]
            section.append(addnodes.index(entries=entries))


def setup(app: Sphinx) -> ExtensionMetadata:
    app.connect("doctree-read", _index_terms)
    return {"parallel_read_safe": True}

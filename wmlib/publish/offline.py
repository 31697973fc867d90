"""A Sphinx extension that makes every page work with no network."""

from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx

from wmlib.files import PACKAGE


def _inline_maths(writer: Any, node: nodes.math) -> None:
    writer.body.append(convert(node.astext()))
    raise nodes.SkipNode


def _display_maths(writer: Any, node: nodes.math_block) -> None:
    anchor = f' id="{escape(node["ids"][0])}"' if node["ids"] else ""
    formula = convert(node.astext(), display="block")
    writer.body.append(f'<div class="wm-maths"{anchor}>{formula}</div>')
    raise nodes.SkipNode


def _drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Thebe would fetch a kernel from the network, and its doubled script throws an error."""
    for key in ("script_files", "css_files"):
        context[key][:] = [
            asset
            for asset in context[key]
            if "thebe" not in f"{asset.filename} {asset.attributes.get('body', '')}".lower()
        ]


def _add_styles(app: Sphinx) -> None:
    app.config.html_static_path.append(str(Path(PACKAGE, "figures", "book.css")))
    app.add_css_file("book.css")


def setup(app: Sphinx) -> dict[str, Any]:
    # Browsers draw MathML themselves, so equations need no script.
    app.add_html_math_renderer("mathml", (_inline_maths, None), (_display_maths, None))
    app.connect("builder-inited", _add_styles)
    app.connect("html-page-context", _drop_thebe, priority=900)
    return {"parallel_read_safe": True}

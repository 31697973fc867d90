"""A Sphinx extension that makes every page work with no network."""

import json
import re
from html import escape
from pathlib import Path

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata
from sphinx.writers.html5 import HTML5Translator

from wmlib.files import PACKAGE
from wmlib.formats import Record

THEBE_SETTINGS = re.compile(r'<script type="text/x-thebe-config">.*?</script>', re.DOTALL)


def _inline_maths(writer: HTML5Translator, node: nodes.math) -> None:
    writer.body.append(convert(node.astext()))
    raise nodes.SkipNode


def _display_maths(writer: HTML5Translator, node: nodes.math_block) -> None:
    anchor = f' id="{escape(node["ids"][0])}"' if node["ids"] else ""
    formula = convert(node.astext(), display="block")
    writer.body.append(f'<div class="wm-maths"{anchor}>{formula}</div>')
    raise nodes.SkipNode


def _drop_thebe(
    app: Sphinx, page: str, template: str, context: Record, tree: nodes.document | None
) -> None:
    """Thebe would fetch a kernel from the network, and its doubled script throws an error."""
    for key in ("script_files", "css_files"):
        context[key][:] = [
            asset
            for asset in context[key]
            if "thebe" not in f"{asset.filename} {asset.attributes.get('body', '')}".lower()
        ]
    if "body" in context:  # its settings name a stranger's repository
        context["body"] = THEBE_SETTINGS.sub("", context["body"])


def _add_assets(app: Sphinx) -> None:
    app.config.html_static_path.append(str(Path(PACKAGE, "figures", "book.css")))
    app.add_css_file("book.css")
    app.config.html_static_path.append(str(Path(__file__).with_name("site.js")))
    app.add_js_file("site.js")


def _wrap_sources(app: Sphinx, error: Exception | None) -> None:
    """Beside each page's source, the script with which site.js saves it."""
    sources = [path for path in Path(app.outdir, "_sources").rglob("*") if path.is_file()]
    for path in sources:
        text = json.dumps(path.read_text("utf-8"))
        Path(f"{path}.js").write_text(f"wmSave({text});")


def setup(app: Sphinx) -> ExtensionMetadata:
    # Browsers draw MathML themselves, so equations need no script.
    app.add_html_math_renderer("mathml", (_inline_maths, None), (_display_maths, None))
    app.connect("builder-inited", _add_assets)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("build-finished", _wrap_sources)
    return {"parallel_read_safe": True}

"""A Sphinx extension that leads from every page to running code."""

from functools import cache
from html import escape
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from wmbook.publish.downloads import ARCHIVE, standalone, write_archive
from wmbook.publish.repository import Repository, find_repository
from wmlib.formats import Record

LOGOS = {"Colab": "_static/images/logo_colab.png", "Binder": "_static/images/logo_binder.svg"}


def _source(app: Sphinx) -> Path:
    """The project's top folder. `wmlib book` builds in a copy, and names the original."""
    return Path(app.config.wmbook_source or app.srcdir)


@cache
def _repository(app: Sphinx) -> Repository | None:
    return find_repository(_source(app))


def _link(text: str, address: str) -> str:
    return f'<a href="{escape(address)}">{escape(text)}</a>'


def _button(text: str, address: str, icon: str, tooltip: str) -> Record:
    """A link in the bar above the page, in the form that the theme takes."""
    return {"type": "link", "text": text, "url": address, "icon": icon, "tooltip": tooltip}


def _add_ways_to_run(
    app: Sphinx, page: str, template: str, context: Record, tree: nodes.document | None
) -> None:
    """End the page with a note on getting the code, and put the same links in the top bar."""
    if tree is None:  # the search page and the index
        return
    archive = _link("the book's source", context["pathto"](ARCHIVE, resource=True))
    sentences = [
        f"<strong>Run it yourself.</strong> Download {archive}, and install it with "
        f"<code>pip install {ARCHIVE}</code>."
    ]
    is_chapter = context["page_source_suffix"] == ".ipynb"
    if is_chapter:
        address = context["pathto"](f"_sources/{page}.ipynb", resource=True)
        sentences.append(f"Then open {_link('the notebook of this chapter', address)} in Jupyter.")

    repository = _repository(app)
    if repository:
        sentences.append(f"The source is also in {_link('the repository', repository.url)}.")
        buttons = [_button("Repository", repository.url, "fas fa-code-branch", "See the source")]
        launchers = repository.launchers(f"{page}.ipynb") if is_chapter else {}
        for service, address in launchers.items():
            buttons.append(_button(service, address, LOGOS[service], f"Run on {service}"))
        if launchers:
            services = " or ".join(_link(*launcher) for launcher in launchers.items())
            sentences.append(f"To install nothing, run the chapter on {services}.")
        menu = {"type": "group", "icon": "fas fa-rocket", "tooltip": "Run the code"}
        context["header_buttons"].insert(0, menu | {"buttons": buttons, "label": "launch-buttons"})
    context["body"] += f'<p class="wm-run">{" ".join(sentences)}</p>'


def _write_downloads(app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    write_archive(_source(app), Path(app.outdir, ARCHIVE))
    copies = Path(app.outdir, "_sources")
    for path in copies.rglob("*.ipynb"):
        name = path.relative_to(copies).as_posix()
        original = Path(app.srcdir, name).read_text("utf-8")
        path.write_text(standalone(original, name, _repository(app)), "utf-8")


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_config_value("wmbook_source", "", "html")
    app.connect("html-page-context", _add_ways_to_run, priority=600)  # after the theme's buttons
    app.connect("build-finished", _write_downloads, priority=400)  # before offline.py wraps them
    return {"parallel_read_safe": True}

"""Computed prose and tables, which read the same in JupyterLab and on the site."""

from collections.abc import Iterable, Sequence
from html import escape
from textwrap import dedent

from IPython.display import Markdown, display


class Html(str):
    """Markup that is already safe. Any other string is escaped on its way into a page."""

    def _repr_html_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return "<HTML>"


def markup(value: object) -> str:
    return value if isinstance(value, Html) else escape(str(value))


def flowed(text: str) -> str:
    """A caption that was written over several lines, as one escaped line."""
    return escape(" ".join(text.split()))


def say(text: str) -> None:
    """Show Markdown. Every result in the book's prose passes through here, as an f-string."""
    display(Markdown(dedent(text).strip()))


def table(header: Sequence[object], rows: Iterable[Sequence[object]], caption: str = "") -> Html:
    """A table that scrolls sideways on a narrow screen."""
    head = "".join(f'<th scope="col">{markup(cell)}</th>' for cell in header)
    body = "\n".join(
        "<tr>" + "".join(f"<td>{markup(cell)}</td>" for cell in row) + "</tr>" for row in rows
    )
    note = f'<p class="wm-caption">{flowed(caption)}</p>' if caption else ""
    return Html(
        f'<div class="wm-table" tabindex="0"><table>\n<thead><tr>{head}</tr></thead>\n'
        f"<tbody>\n{body}\n</tbody></table></div>{note}"
    )

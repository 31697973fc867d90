"""Computed prose and tables for notebooks, which read the same in JupyterLab and on the site.

Every result in a chapter's text is computed. Its fixed prose is backed by assertions, or *claims*,
which the *regression run* enforces: that is the test that runs every chapter again.
"""

from __future__ import annotations

import inspect
import os
import pkgutil
import re
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from textwrap import dedent

from IPython.display import Markdown, display

from wmlib.statistics import Estimate

REGRESSION = "WMLIB_REGRESSION"  # set it, and a chapter stops at a claim that does not hold
WIDE = 5  # with this many columns or more, a phone puts a row's name above its numbers


class Html(str):
    """Markup that is already safe. Any other string is escaped on its way into a page."""

    def _repr_html_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return "<HTML>"


def typeset(text: str) -> str:
    """Give negative numbers a true minus sign, and keep "n = 20" on one line."""
    parts = re.split(r"(`[^`]*`|\$[^$]*\$)", text)  # code and maths, at odd places, are left alone
    for place in range(0, len(parts), 2):
        signed = re.sub(r"(?<![^\s(\[])-(?=\d)", "−", parts[place])
        parts[place] = re.sub(r"\b([nr])\s+=\s+", "\\1\u00a0=\u00a0", signed)
    return "".join(parts)


def markup(value: object) -> str:
    """Any value as HTML. Everything but `Html` is escaped, so that text stays text."""
    return value if isinstance(value, Html) else escape(typeset(str(value)))


def flowed(text: str) -> str:
    """A caption that was written over several lines, as one escaped line."""
    return markup(" ".join(text.split()))


def say(text: str) -> None:
    """Show a paragraph. Every result in the book's prose passes through here, as an f-string.

    Parameters
    ----------
    text : str
        Markdown. Its common indentation is removed.
    """
    display(Markdown(typeset(dedent(text).strip())))


def excerpt(name: str) -> None:
    """Show the source of a function or class, in a way that JupyterLab renders too.

    Parameters
    ----------
    name : str
        Its module and its name, as in "wmlib.statistics:mean".
    """
    display(Markdown(f"```python\n{dedent(inspect.getsource(pkgutil.resolve_name(name)))}```"))


@contextmanager
def claims() -> Iterator[None]:
    """Wrap the assertions behind a chapter's fixed prose.

    A failed assertion stops the regression run, and becomes a notice in any other. Every other
    error, such as a misspelt name, is raised as usual.
    """
    try:
        yield
    except AssertionError as error:
        if os.environ.get(REGRESSION):
            raise
        line = traceback.extract_tb(error.__traceback__)[1].line  # entry 0 is the `yield` above
        say(f"""
            > **Your run differs from ours.** The fixed prose and captions nearby describe our run,
            > and this statement behind them does not hold in yours: `` {line} ``
        """)


def badge(text: str, good: bool | None) -> Html:
    """A verdict on a coloured ground.

    Parameters
    ----------
    text : str
        The verdict.
    good : bool or None
        True for blue, False for orange, and None for grey.

    Returns
    -------
    Html
        A cell for `table`. Its colours are inline, since JupyterLab lacks the site's styles.
    """
    shade = {True: "#00629b", False: "#a84400", None: "#5f5f5f"}[good]
    return Html(f'<span class="wm-badge" style="color:#fff;background-color:{shade}">{text}</span>')


def fold(summary: str, content: Html) -> Html:
    """Detail that stays closed until the reader opens it.

    Parameters
    ----------
    summary : str
        The line that shows while it is closed.
    content : Html
        What it holds, such as a table.

    Returns
    -------
    Html
        Shown when it ends a cell.
    """
    return Html(f'<details class="wm-fold"><summary>{flowed(summary)}</summary>{content}</details>')


def table(header: Sequence[object], rows: Iterable[Sequence[object]], caption: str = "") -> Html:
    """A table with its caption beneath.

    Parameters
    ----------
    header : sequence
        The name of each column.
    rows : sequences
        The cells of each row. Each is shown as text, unless it is `Html`.
    caption : str
        What the table shows.

    Returns
    -------
    Html
        Shown when it ends a cell.
    """
    head = "".join(f'<th scope="col">{markup(cell)}</th>' for cell in header)
    body = "\n".join(
        "<tr>" + "".join(f"<td>{markup(cell)}</td>" for cell in row) + "</tr>" for row in rows
    )
    note = f'<p class="wm-caption">{flowed(caption)}</p>' if caption else ""
    kind = "wm-table wm-wide" if len(header) >= WIDE else "wm-table"
    return Html(
        f'<div class="{kind}" tabindex="0" style="--figures:{len(header) - 1}"><table>\n'
        f"<thead><tr>{head}</tr></thead>\n<tbody>\n{body}\n</tbody></table></div>{note}"
    )


def stacked(estimate: Estimate, form: str = ".2f") -> Html:
    """A table cell: a value, with its interval in small type beneath.

    Parameters
    ----------
    estimate : Estimate
        The value and its interval.
    form : str
        How each number is formatted.

    Returns
    -------
    Html
        A cell for `table`.
    """
    value, _, interval = format(estimate, form).partition(" ")
    return Html(f"{value}<br><small>{interval}</small>")


def figures_table(
    header: Sequence[str], rows: Mapping[str, Sequence[object]], caption: str, form: str = ".2f"
) -> Html:
    """A table of results, with a name for each row.

    Parameters
    ----------
    header : sequence of str
        The name of each column, the first being that of the rows' names.
    rows : mapping
        Each row's name and cells. An `Estimate` shows its interval beneath its value.
    caption : str
        What the table shows.
    form : str
        How estimates and floats are formatted.

    Returns
    -------
    Html
        Shown when it ends a cell.
    """

    def cell(value: object) -> object:
        if isinstance(value, Estimate):
            return stacked(value, form)
        return format(value, f"z{form}") if isinstance(value, float) else value

    return table(header, [[name, *map(cell, row)] for name, row in rows.items()], caption)

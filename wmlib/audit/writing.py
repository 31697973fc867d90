"""An audit in words, and as a file for a paper."""

import csv
import io
import json
import os
import re
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from textwrap import fill
from typing import Any

from wmlib.audit.checks import PROTOCOL
from wmlib.audit.results import Audit
from wmlib.audit.worlds import exam_of
from wmlib.errors import InputError, video_library
from wmlib.files import PACKAGE, as_path, is_foreign, make_folder, write_atomically

HEADER = ("check", "verdict", "figure [95% interval]", "needs", "best", "impostor", "n")
COLUMNS = "protocol,world,model,seed,episodes,check,verdict,value,low,high,needs,threshold"
COLUMNS += ",best,impostor,n,note"
_NAMED = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater"}
LATEX = {x: f"\\text{name}{{}}" for x, name in _NAMED.items()} | {x: f"\\{x}" for x in "&%$#_{}"}
LATEX |= {"|": r"\textbar{}", "≤": r"$\le$", "≥": r"$\ge$", "−": "$-$", "′": "$'$"}


def _listed(words: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else words[0]


def opening(audit: Audit) -> list[str]:
    """A few sentences on what the model has and lacks. Likely slips come first."""
    abilities = {check.name: check.ability for check in exam_of(audit.world).checks}
    sentences = list(dict.fromkeys(note for x in audit.checks.values() for note in x.notes))
    for verdict, words in (
        ("pass", "{} can {}."),
        ("fail", "It does not {1}."),
        ("unclear", "It is unclear whether it can {1}: more episodes may tell."),
    ):
        if found := [abilities[name] for name, x in audit.checks.items() if x.verdict == verdict]:
            sentences.append(
                words.format(audit.model, _listed(found, "and" if verdict == "pass" else "or"))
            )
    reasons = {x.reason: 0 for x in audit.checks.values() if x.reason}
    for reason in reasons:
        names = [name for name, x in audit.checks.items() if x.reason == reason]
        sentences.append(f"Not run: {_listed(names)} ({reason}).")
    return sentences


def small_print(audit: Audit) -> str:
    ran = {name: x for name, x in audit.checks.items() if x.values}
    sets = {
        x.trained_on: [name for name in ran if ran[name].trained_on == x.trained_on]
        for x in ran.values()
    }
    trained = "; ".join(
        what + f" (for {_listed(names)})" * (len(sets) > 1) for what, names in sets.items()
    )
    shown = sorted({count for x in ran.values() for count in x.frames_shown})
    best = next((x.best["name"] for x in ran.values() if x.best), "")
    words = [f"Protocol {PROTOCOL}, seed {audit.seed}, {audit.episodes} episodes."]
    if ran:
        words += [
            f"It was trained on {trained}, and given {_listed(list(map(str, shown)))} frames.",
            f"On the same prompts, “best” is {best},",
            "and “impostor” is the best of our models that know no physics.",
        ]
    return " ".join([*words, "An audit guards against mistakes, and not against fraud."])


def form(threshold: float) -> str:
    """A format that suits a check's figures."""
    return "z.1f" if threshold > 5 else "z.3f" if threshold < 0.15 else "z.2f"


def rows(audit: Audit) -> list[list[str]]:
    table = []
    for name, x in audit.checks.items():
        spec = form(x.threshold)
        beside = [
            format(each["value"], spec).replace("-", "−") if each else ""
            for each in (x.best, x.impostor)
        ]
        figure = format(x.estimate, spec) if x.estimate else ""
        table.append(
            [
                name,
                x.verdict,
                figure,
                f"{x.needs} {x.threshold:g}",
                *beside,
                str(len(x.values) or ""),
            ]
        )
    return table


def aligned(table: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def as_text(audit: Audit) -> str:
    words = "\n".join(fill(sentence, 88) for sentence in opening(audit))
    return f"{words}\n\n{aligned([HEADER, *rows(audit)])}\n\n{fill(small_print(audit), 88)}"


def _csv(audit: Audit) -> str:
    name = re.sub(r"^(?=\s*[-+=@]|[\t\r])", "'", audit.model)  # a spreadsheet would run it
    writer = csv.writer(text := io.StringIO())
    writer.writerow(COLUMNS.split(","))
    for check, x in audit.checks.items():
        beside = [each and each["value"] for each in (x.best, x.impostor)]
        needs, note = (
            {"≤": "at most", "≥": "at least"}[x.needs],
            " ".join([x.reason, *x.notes]).strip(),
        )
        run = [PROTOCOL, audit.world, name, audit.seed, audit.episodes]
        writer.writerow(
            [
                *run,
                check,
                x.verdict,
                x.value,
                x.low,
                x.high,
                needs,
                x.threshold,
                *beside,
                len(x.values),
                note,
            ]
        )
    return text.getvalue()


def _latex(audit: Audit) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(" ".join(cell.split()).translate(str.maketrans(LATEX)) for cell in cells)

    title = line([f"{audit.model} ({audit.world}, protocol {PROTOCOL}, seed {audit.seed})"])
    body = "".join(f"{line(row)} \\\\\n" for row in rows(audit))
    return (
        f"% wmlib audit\n\\begin{{tabular}}{{llllrrr}}\n"
        f"\\multicolumn{{7}}{{l}}{{{title}}} \\\\\n\\hline\n"
        f"{line(HEADER)} \\\\\n\\hline\n{body}\\hline\n\\end{{tabular}}\n"
    )


def _html(audit: Audit) -> str:
    title = f"Audit of {escape(audit.model)}"
    style = (PACKAGE / "figures" / "book.css").read_text("utf-8")
    return (
        f'{KINDS[".html"][0]} 2"><meta charset="utf-8"><title>{title}</title>\n'
        '<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">\n'
        f"<style>{style}\n:root {{ color-scheme: light dark; }}\n"
        "h1 { overflow-wrap: anywhere; } body { max-width: 52rem; margin: auto; padding: 1rem; "
        "font-family: system-ui, sans-serif; }</style>\n"
        f"<h1>{title}</h1>\n{audit._repr_html_()}</html>\n"
    )


# Suffix -> how our files of that kind begin, and their contents.
KINDS: dict[str, tuple[str, Callable[[Audit], str]]] = {
    ".html": (
        '<!DOCTYPE html>\n<html lang="en"><meta name="generator" content="wmlib audit',
        _html,
    ),
    ".json": ('{"protocol": ', lambda audit: json.dumps(audit.as_json()) + "\n"),
    ".csv": (COLUMNS, _csv),
    ".tex": ("% wmlib audit\n", _latex),
}
KINDS[".htm"] = KINDS[".html"]
FILMS = (".gif", ".mp4")


def check_destination(path: Path) -> None:
    """An earlier result may be replaced. Nothing else may."""
    suffix = path.suffix.lower()
    if suffix not in (*KINDS, *FILMS):
        raise InputError(f"The name must end in one of {', '.join([*KINDS, *FILMS])} (got {path}).")
    if os.path.lexists(path) if suffix in FILMS else is_foreign(path, KINDS[suffix][0].encode()):
        raise InputError(f"{path} exists and is not an audit report. Choose another name.")
    if suffix == ".mp4":
        video_library()
    make_folder(path.parent)


def films(audit: Audit) -> dict[str, Any]:
    """A typical failure of each check that did not pass. If all did, the last one's worst."""
    ran = {name: x for name, x in audit.checks.items() if x.film}
    return {name: x.film for name, x in ran.items() if x.verdict != "pass"} or {
        name: ran[name].film for name in list(ran)[-1:]
    }


def save(audit: Audit, destination: str | os.PathLike[str]) -> None:
    check_destination(path := as_path(destination))
    if path.suffix.lower() not in FILMS:
        write_atomically(path, KINDS[path.suffix.lower()][1](audit))
    elif shown := films(audit):
        from wmlib.figures import save_film

        save_film(path, next(iter(shown.values())))
    else:
        raise InputError("No check was run, so there is no film to save.")

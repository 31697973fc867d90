"""What an audit found: as a table, as JSON, and as one HTML file with films."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from typing import Any

from wmlib.errors import InputError
from wmlib.files import PACKAGE, as_path, is_foreign, make_folder, write_atomically

OPENING = '<!DOCTYPE html>\n<html lang="en"><meta name="generator" content="wmlib audit 1">'
Rows = Sequence[Sequence[str]]


def check_destination(path: Path) -> None:
    """An earlier report may be replaced. Nothing else may."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report's name must end in .html (got {path}).")
    if is_foreign(path, OPENING.encode()):
        raise InputError(f"{path} exists and is not an audit report. Choose another name.")
    make_folder(path.parent)


class Audit(ABC):
    """Print it for a table; in a notebook it shows its tables and films."""

    name: str

    @abstractmethod
    def as_json(self) -> dict[str, Any]:
        """The figures, as `--json` prints them."""

    @abstractmethod
    def _table(self) -> tuple[Sequence[str], Rows, str]:
        """The header, a row for each model with the reader's first, and a key to the columns."""

    @abstractmethod
    def _films(self) -> str: ...

    def __str__(self) -> str:
        header, rows, key = self._table()
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))
        return "\n".join(lines) + "\n\n" + key.replace(". ", ".\n")

    def __repr__(self) -> str:
        return f"<audit of {self.name}>"

    def _repr_html_(self) -> str:
        from wmlib.figures import table

        return table(*self._table()) + self._films()

    def save(self, path: str | Path) -> None:
        """Write one self-contained HTML report. Only an earlier report is ever overwritten."""
        path = as_path(path)
        check_destination(path)
        title = f"Audit of {escape(self.name)}"
        style = (PACKAGE / "figures" / "book.css").read_text("utf-8")
        write_atomically(
            path,
            f'{OPENING}<meta charset="utf-8"><title>{title}</title>\n'
            '<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">\n'
            f"<style>{style}\n:root {{ color-scheme: light dark; }} body {{ max-width: 60rem; "
            "margin: auto; padding: 1rem; font-family: system-ui, sans-serif; }</style>\n"
            f"<h1>{title}</h1>\n{self._repr_html_()}</html>\n",
        )


@dataclass(repr=False)
class LatticeAudit(Audit):
    name: str
    key: str  # the model's name in `study`
    study: Any
    card: Any
    book: dict[str, Any]

    def as_json(self) -> dict[str, Any]:
        book = {name: asdict(card) for name, card in self.book.items()}
        seed = self.study.settings.seed
        return {"model": self.name, "seed": seed, **asdict(self.card), "book": book}

    def _table(self) -> tuple[Sequence[str], Rows, str]:
        from wmlib.figures import cards, label

        rows = [(self.name, *cards.cells(self.card))]
        rows += [(label(name), *cards.cells(card)) for name, card in self.book.items()]
        return ("model", *cards.COLUMNS), rows, f"Seed {self.study.settings.seed}. {cards.KEY}"

    def _films(self) -> str:
        from wmlib.figures import player
        from wmlib.figures.gas import gallery

        scenes = gallery(self.study, [self.key, "W′", "V2", "network"])
        caption = f"The first run of each scenario. “{self.key}” is {self.name}."
        return player(scenes, caption, "The truth, the audited model and three of the book's.")


@dataclass(repr=False)
class BallAudit(Audit):
    name: str
    settings: Any
    models: dict[str, Any]
    figures: dict[str, dict[str, Any]]

    def as_json(self) -> dict[str, Any]:
        from wmlib.ball import causal

        return {
            name: causal.as_json(figures, self.settings.episodes, self.settings.seed)
            for name, figures in self.figures.items()
        }

    def _table(self) -> tuple[Sequence[str], Rows, str]:
        columns = {
            "cold_start_r": ("cold-start r", ".2f"),
            "cold_start_speed_ratio": ("speed ratio", ".2f"),
            "repaint_slope": ("repaint slope", ".2f"),
            "horizon": ("horizon", ".0f"),
        }
        rows = [
            (name, *(format(figures[key], form) for key, (_, form) in columns.items()))
            for name, figures in self.figures.items()
        ]
        key = (
            f"Read from pixels, on {self.settings.episodes} fresh episodes of seed "
            f"{self.settings.seed}, with 95% intervals. The law gives r 1, ratio 1, slope −1 and "
            "horizon 64. A model that ignores colour has r and slope near 0."
        )
        return ("model", *(title for title, _ in columns.values())), rows, key

    def _films(self) -> str:
        from wmlib import ball
        from wmlib.figures import player

        episode = ball.fresh(3, seed=self.settings.seed)[:1]
        shown = {"the law": ball.Simulator()} | {
            name: self.models[name] for name in (self.name, "rnn", "rnn-blind")
        }
        scenes = {
            f"mass {mass:g}": {
                name: ball.dreamed_frames(model, episode.repainted(mass), 8, 24)[0]
                for name, model in shown.items()
            }
            for mass in ball.COATS
        }
        caption = "One episode, repainted. By the law, a lighter ball moves faster."
        alt = "The law and three models dream the same repainted ball."
        return player(scenes, caption, alt, choice="Ball's colour", slider=True)

"""What an audit found. Showing it runs no model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wmlib.audit.report import write_report
from wmlib.files import as_path


@dataclass(frozen=True, repr=False)
class Audit:
    """Print it for a table; in a notebook it shows its tables and films."""

    name: str
    _figures: dict[str, Any]
    _table: tuple[Any, Any, str]  # the header, the rows, and a key to the columns
    _film: dict[str, Any]  # the player's arguments

    def as_json(self) -> dict[str, Any]:
        """The figures, as `--json` prints them."""
        return self._figures

    def save(self, path: str | Path) -> None:
        """Write one self-contained HTML report. Only an earlier report is ever overwritten."""
        write_report(as_path(path), self.name, self._repr_html_())

    def __str__(self) -> str:
        header, rows, key = self._table
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))
        return "\n".join(lines) + "\n\n" + key.replace(". ", ".\n")

    def __repr__(self) -> str:
        return f"<audit of {self.name}>"

    def _repr_html_(self) -> str:
        from wmlib.figures import player, table

        return table(*self._table) + player(**self._film)

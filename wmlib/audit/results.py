"""What an audit found. Showing it or saving it runs no model.

An audit puts a model of one simulated *world*, the ball or the lattice gas, through *checks*, each
of which tests one ability and gives a `Finding`. `findings.py` explains the words in the table:
figure, part, best, impostor, ceiling and lost.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from wmlib.audit import writing
from wmlib.audit.checks import PROTOCOL
from wmlib.audit.findings import Figure, Finding, Record
from wmlib.errors import InputError
from wmlib.files import as_path

MOST_BYTES = 10_000_000  # in a saved result
COLUMNS = (  # of a CSV file
    "protocol,world,model,seed,episodes,check,verdict,value,low,high,needs,threshold,best,impostor,"
    "n,note,grade,decided_by,lost,signed,own,instrument,version,ceiling"
)
OFTEN_LOST = 0.25  # from this share on, an unreadable object is the first thing to fix


@with_config(ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False))
@dataclass(frozen=True, kw_only=True, repr=False)
class Audit:
    """The result of an audit. Print it for a summary and a table. A notebook shows the report.

    Attributes
    ----------
    protocol
        The edition of the prompts, scores and thresholds.
    world
        "ball" or "lattice".
    model
        The model's name.
    seed
        The seed that drew the prompts.
    episodes
        The setting that decided how many episodes each prompt has.
    checks
        Each check's `Finding`, by name.
    version
        The version of wmlib.
    arguments
        The arguments that the model was made with.
    instrument
        Where the objects were found: in the predicted "pixels", or in the "latents", the vectors
        into which the model encodes frames.
    """

    command: ClassVar[str] = "audit"

    protocol: int
    world: str
    model: str
    seed: int
    episodes: int
    checks: dict[str, Finding]
    version: str = ""
    arguments: Mapping[str, object] = field(default_factory=dict)
    instrument: str = "pixels"

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Audit":
        """Open a result that was saved as JSON, under this protocol or an earlier one.

        Parameters
        ----------
        path
            The file.

        Returns
        -------
        Audit
            The result, without its films.
        """
        try:
            if as_path(path).stat().st_size > MOST_BYTES:
                raise OSError(f"it is larger than {MOST_BYTES // 10**6} MB")
            audit = _AS_JSON.validate_json(as_path(path).read_bytes())
        except OSError as error:
            cause = str(error)
        except ValidationError as error:
            first = error.errors()[0]
            cause = " ".join(map(str, [*first["loc"], first["msg"].lower()]))
        else:
            if audit.protocol <= PROTOCOL:
                return audit
            raise InputError(f"{path} has protocol {audit.protocol}: upgrade wmlib to read it.")
        raise InputError(f"{path} is not a result of `wmlib audit --out NAME.json` ({cause}).")

    @property
    def fix_first(self) -> str | None:
        """The name of the failed check to attend to first, since its fault may hide others."""
        failed = {name: x for name, x in self.checks.items() if x.verdict == "fail"}
        lost = {name: x.lost for name, x in failed.items() if x.lost and x.lost >= OFTEN_LOST}
        return max(lost, key=lambda name: lost[name]) if lost else next(iter(failed), None)

    @property
    def summary(self) -> list[str]:
        """In sentences: what the model has, has in part and shows no sign of, and what to fix."""
        return writing.render("summary.txt", audit=self, often_lost=OFTEN_LOST).splitlines()

    @property
    def title(self) -> str:
        """The model's name, with the world and the settings."""
        return f"{self.model} ({self.world}, protocol {self.protocol}, seed {self.seed})"

    def table(self) -> list[list[str]]:
        """The printed table.

        Returns
        -------
        list of lists of str
            A header, and a row for each check. Beneath a check are the parts that did not pass.
        """

        def row(name: str, x: Figure, impostor: Record | None = None) -> list[str]:
            beside = x.beside(x.best), x.beside(impostor)
            return [name, x.verdict, x.text, f"{x.needs} {x.threshold:g}", *beside, str(x.n or "")]

        best = "best" if self.instrument == "pixels" else "ceiling"
        rows = [["check", "verdict", "figure [95% interval]", "needs", best, "impostor", "n"]]
        for name, check in self.checks.items():
            rows.append(row(f"{name} (yours)" if check.own else name, check, check.impostor))
            rows += [row(f"{name}: {x}", y) for x, y in check.parts.items() if y.verdict != "pass"]
        return rows

    def records(self) -> list[dict[str, object]]:
        """The rows of the CSV file.

        Returns
        -------
        list of dicts
            One for each check, by column.
        """
        records = []
        for name, check in self.checks.items():
            cells = vars(self) | vars(check)
            cells |= {
                "check": name,
                "needs": "at most" if check.needs == "≤" else "at least",
                "best": check.best and check.best["value"],
                "impostor": check.impostor and check.impostor["value"],
                "n": check.n,
                "note": " ".join([check.reason, *check.notes]).strip(),
                "decided_by": ", ".join(check.decided_by),
            }
            records.append({column: cells[column] for column in COLUMNS.split(",")})
        return records

    def as_json(self) -> Record:
        """The figures, as `--json` prints them.

        Returns
        -------
        dict
            The attributes as JSON values, with `summary` and `fix_first`.
        """
        return _AS_JSON.dump_python(self) | {"summary": self.summary, "fix_first": self.fix_first}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result to a file. Only an earlier result is replaced.

        Parameters
        ----------
        path
            Its suffix chooses HTML, JSON, CSV or LaTeX. GIF or MP4 gives a typical failure.
        """
        if as_path(path).suffix.lower() not in writing.FILMS:
            writing.save(self, path)
            return
        from wmlib.figures import save_film  # Matplotlib is slow to import

        if not self._filmed():
            raise InputError("This result holds no film to save.")
        save_film(path, self.checks[self._filmed()[0]].film)

    def _filmed(self) -> list[str]:
        """The checks whose films are shown: those that did not pass, or else the last."""
        filmed = [name for name, check in self.checks.items() if check.film]
        return [name for name in filmed if self.checks[name].verdict != "pass"] or filmed[-1:]

    def __str__(self) -> str:
        return writing.render("audit.txt", audit=self, table=writing.aligned(self.table()))

    def __repr__(self) -> str:
        verdicts = ", ".join(f"{name} {check.verdict}" for name, check in self.checks.items())
        return f"<audit of {self.model}: {verdicts}>"

    def _repr_html_(self) -> str:
        from wmlib.figures import player  # Matplotlib is slow to import

        return writing.render("audit.html", audit=self, filmed=self._filmed(), player=player)


_AS_JSON = TypeAdapter(Audit)

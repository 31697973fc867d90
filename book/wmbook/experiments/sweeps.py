"""Long experiments as lists of independent jobs: run in parallel, resumed, stored as text."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed
from tqdm import tqdm

from wmlib.errors import InputError, RunError, unknown
from wmlib.files import PACKAGE, cache_folder, digest, make_folder, source_digest, write_atomically
from wmlib.formats import FORMAT, Record, upgraded
from wmlib.statistics import Estimate, mean
from wmlib.weights import fresh_folder, in_use

TABLES = Path(__file__).parent / "tables"


@dataclass(frozen=True)
class Row:
    """One finished job: its whole config, seed included, and what it measured."""

    config: Record
    result: Record


@dataclass(frozen=True)
class Sweep:
    """A long experiment: one function, called once for each of many configurations.

    Parameters
    ----------
    name : str
        Of its table, and of its part in `wmlib reproduce`.
    measure : function
        One job. It is called as `measure(**config)`, and returns plain JSON values.
    configs : sequence of dict
        The arguments of each job, as plain JSON values.
    minutes : float
        Roughly how long all the jobs take on two cores.
    folder : Path
        Where its table ships.
    """

    name: str
    measure: Callable[..., Record]
    configs: Sequence[Record]
    minutes: float  # an estimate, for two cores
    folder: Path = TABLES  # where its table ships

    def run(self, workers: int = -1) -> list[Row]:
        """Every row, computing only those that an earlier run did not finish.

        The jobs go to joblib's active backend, so `joblib.parallel_config` can move them.
        """
        weights = weights_digest()
        folder = cache_folder() / self.name
        entries = [folder / f"{self.key(config, weights)}.json" for config in self.configs]
        results = [_recall(entry) for entry in entries]
        todo = [index for index, result in enumerate(results) if result is None]
        if todo:
            make_folder(folder)
            jobs = (
                delayed(_job)(self.measure, index, self.configs[index], fresh_folder.get(), weights)
                for index in todo
            )
            finished = Parallel(workers, return_as="generator_unordered", batch_size=1)(jobs)
            done = len(results) - len(todo)
            for index, text in tqdm(finished, self.name, len(results), initial=done):
                write_atomically(entries[index], text)
                results[index] = json.loads(text)
        return [Row(self.configs[index], result or {}) for index, result in enumerate(results)]

    def key(self, config: Record, weights: str) -> str:
        """The name under which a job is cached. It follows all source, and the shipped weights."""
        source = source_digest(self.measure.__module__)
        return digest(source, _own_source(), self.measure.__name__, weights, config)

    def store(self, workers: int = -1, folder: Path | None = None) -> None:
        """Run the sweep and write its table: a header line, then one JSON line a row."""
        header = {"format": FORMAT, "table": self.name, "rows": len(self.configs)}
        lines = [header, *(vars(row) for row in self.run(workers))]
        text = "".join(json.dumps(line) + "\n" for line in lines)
        write_atomically((folder or self.folder) / f"{self.name}.jsonl", text)

    def stored(self, folder: Path | None = None) -> list[Row]:
        """Read the table that `wmlib reproduce` wrote.

        Parameters
        ----------
        folder : Path, optional
            Where to look. The default is the shipped table.

        Returns
        -------
        list of Row
            Each job's `config` and `result`.
        """
        path = (folder or self.folder) / f"{self.name}.jsonl"
        remedy = f"Run `wmlib reproduce {self.name}` to write it again."
        try:
            header, *lines = map(json.loads, path.read_text("utf-8").splitlines())
            version = header["format"]
            if version <= FORMAT:
                count = header["rows"]
                rows = [Row(**line) for line in lines]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"The table {path} cannot be read ({error}). {remedy}") from None
        if version > FORMAT:
            raise InputError(f"The table {path} has format {version}: upgrade wmlib to read it.")
        if count != len(rows):
            raise InputError(f"The table {path} holds {len(rows)} of its {count} rows. {remedy}")
        return rows if version > 1 else [Row(upgraded(x.config, self.name), x.result) for x in rows]


@dataclass(frozen=True)
class Weights:
    """Shipped weights. `train(workers)` gives each file's contents, by its path in `folder`."""

    name: str
    train: Callable[[int], Mapping[str, bytes]]
    folder: Path
    minutes: float

    def store(self, workers: int = -1, folder: Path | None = None) -> None:
        """Write every file, once all are made. The jobs may be running on another machine."""
        for path, content in self.train(workers).items():
            write_atomically((folder or self.folder) / path, content)


@cache
def _own_source() -> str:
    return digest(*sorted(Path(__file__).parents[1].rglob("*.py")))


def _recall(entry: Path) -> Record | None:
    """A job's cached result, or None if it is missing or damaged."""
    with suppress(FileNotFoundError, ValueError):
        return json.loads(entry.read_text("utf-8"))
    return None


@contextmanager
def preferring(folder: Path | None) -> Iterator[None]:
    """Within this context, weights in `folder` take the place of the package's."""
    token = fresh_folder.set(folder)
    try:
        yield
    finally:
        fresh_folder.reset(token)


def weights_digest() -> str:
    """A cache key for all the shipped weights that are in use."""
    files = [
        in_use(folder, path.relative_to(folder))
        for folder in sorted(PACKAGE.glob("*/weights"))
        for path in sorted(folder.rglob("*.safetensors"))
    ]
    return digest(*files)


def _job(
    measure: Callable[..., Record],
    index: int,
    config: Record,
    fresh: Path | None,
    weights: str,
) -> tuple[int, str]:
    """Run one job, on any machine, with the weights that its result will be cached under."""
    with preferring(fresh):
        if weights != weights_digest():
            raise RunError(
                "A worker sees other weights than this run began with. Leave the weights alone"
                " while it runs, and give every Dask worker the same package and --out folder."
            )
        return index, json.dumps(measure(**config))


def as_record(figures: Mapping[str, Any]) -> Record:
    """Estimates as lists of five significant figures, and anything else as it is."""
    return {
        key: [float(f"{x:.5g}") for x in value] if isinstance(value, Estimate) else value
        for key, value in figures.items()
    }


class Table:
    """The stored results of a sweep whose rows have a label and a seed.

    Parameters
    ----------
    sweep : Sweep
        Whose shipped table is read.
    **only
        Keeps the rows whose configs hold these values.
    """

    def __init__(self, sweep: Sweep, **only: object) -> None:
        self.rows = [row for row in sweep.stored() if only.items() <= row.config.items()]

    def values(self, label: str, key: str) -> list[Any]:
        """One result, as each seed stored it.

        Parameters
        ----------
        label : str
            Which rows to read, such as the name of a model.
        key : str
            Which of their results to read.

        Returns
        -------
        list
            One value for each seed, in order.
        """
        found = [row.result[key] for row in self.rows if row.config["label"] == label]
        if not found:
            raise unknown("label", label, {row.config["label"]: None for row in self.rows})
        return found

    def seeds(self, label: str, key: str) -> list[Estimate]:
        """One result, for each seed.

        Parameters
        ----------
        label : str
            Which rows to read, such as the name of a model.
        key : str
            Which of their results to read.

        Returns
        -------
        list of Estimate
            Each seed's figure, with its interval over test episodes.
        """
        return [Estimate(*value) for value in self.values(label, key)]

    def mean(self, label: str, key: str) -> Estimate:
        """One result, as the mean of the seeds.

        Parameters
        ----------
        label : str
            Which rows to read, such as the name of a model.
        key : str
            Which of their results to read.

        Returns
        -------
        Estimate
            The mean, with Student's interval over seeds.
        """
        return mean([estimate.value for estimate in self.seeds(label, key)])

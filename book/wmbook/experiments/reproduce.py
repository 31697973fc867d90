"""Making the shipped weights and the stored tables again. `wmlib reproduce` calls this."""

import os
import pkgutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path

from joblib import cpu_count, parallel_config

from wmbook.experiments import ball, lattice
from wmbook.experiments.sweeps import TABLES, Sweep, Weights, preferring
from wmbook.publish.chapters import IN_CHECKOUT
from wmlib.errors import InputError, unknown
from wmlib.files import PACKAGE, as_path, cache_folder, make_folder

Part = Sweep | Weights


def all_parts() -> dict[str, Part]:
    """Every sweep and set of weights in either study's experiments, by name. Weights come first."""
    found: list[object] = []
    for package in (lattice, ball):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            found += vars(import_module(module.name)).values()
    weights: dict[str, Part] = {x.name: x for x in found if isinstance(x, Weights)}
    return weights | {x.name: x for x in found if isinstance(x, Sweep)}


def chosen_parts(names: Sequence[str]) -> list[Part]:
    """The parts with these names or first words, or all if none is given. Weights come first."""
    parts = all_parts()
    wanted = set() if names else set(parts)
    for name in names:
        matches = {key for key in parts if key == name or key.startswith(f"{name}_")}
        if not matches:
            raise unknown("part", name, parts)
        wanted |= matches
    return [part for name, part in parts.items() if name in wanted]


def estimates(parts: Sequence[Part]) -> str:
    """A line for each part, with the time that it should take."""
    return "\n".join(f"{x.name:<24} estimated minutes on two cores: {x.minutes:g}" for x in parts)


def reproduce(parts: Sequence[Part], out: str | None, dask: str | None) -> None:
    """Make each part, in the folder `out` or in the package, here or on a Dask cluster."""
    folder = _destination(out)
    print(estimates(parts), file=sys.stderr)
    with on_dask(dask) if dask else nullcontext(), preferring(folder):
        for part in parts:
            start = time.monotonic()
            part.store(folder=folder)
            print(
                f"Wrote {part.name} in {(time.monotonic() - start) / 60:.1f} minutes.", flush=True
            )


def _destination(out: str | None) -> Path | None:
    """The folder to write to, or None for the package, once it is known to be usable."""
    make_folder(cache_folder())
    if out is None:
        if not (IN_CHECKOUT and (PACKAGE.parent / ".git").exists()):
            raise InputError(
                "This wmlib is not a git checkout, so nothing would keep the weights and tables"
                " that it ships: give --out."
            )
        shipped = [*PACKAGE.rglob("*.jsonl"), *PACKAGE.rglob("*.safetensors")]
        folders = {TABLES} | {path.parent for path in shipped}
        if not all(os.access(folder, os.W_OK) for folder in folders):
            raise InputError("The package's folder is read-only: give --out.")
        return None
    folder = as_path(out).resolve()
    make_folder(folder)
    if any(folder.iterdir()):
        raise InputError(f"{out} is not empty. Give a new folder: finished work is cached anyway.")
    return folder


@contextmanager
def on_dask(address: str) -> Iterator[None]:
    """Send sweeps to the Dask scheduler at `address`, or to a new cluster if it is "local"."""
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise InputError('Dask is an extra: run `pip install ".[dask]"` in the checkout.') from None
    from joblib._dask import DaskDistributedBackend

    class Cluster(DaskDistributedBackend):  # type: ignore[misc]
        def effective_n_jobs(self, n_jobs: int) -> int:
            # Told of a single thread, joblib would run the jobs here and not on the cluster.
            return max(2, super().effective_n_jobs(n_jobs))

    try:
        local = {"n_workers": cpu_count(), "threads_per_worker": 1, "dashboard_address": None}
        # Dask's eager trimming of the heap makes every large array cost fresh pages.
        with dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}):
            client = Client(**local) if address == "local" else Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answered at {address!r} ({error}).") from None
    with client, parallel_config(Cluster(client=client)):
        yield

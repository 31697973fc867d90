"""A process of its own for an audited model, which ends when the audit does, however that ends.

The model is the user's code, and may crash or start processes itself. `RemoteModel` has the methods
of `calling.LocalModel`, and forwards each call to the *worker* process. That process is run by
loky, joblib's process pool.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from threading import Thread, Timer
from typing import Self, TypeVar

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor

from wmlib.arrays import Array
from wmlib.audit.calling import Batch, LocalModel, readers_code
from wmlib.audit.loading import CommandLineText, ModelFile
from wmlib.errors import InputError

Result = TypeVar("Result")
POLL_SECONDS = 0.1
SECONDS_TO_EXIT = 5

_model: LocalModel  # set only in a worker


def _kill_with_descendants(pid: int) -> None:
    with suppress(psutil.Error):
        for descendant in psutil.Process(pid).children(recursive=True):
            descendant.kill()
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:  # its group also holds the orphans of a worker that has died
            os.killpg(pid, signal.SIGKILL)


def _watch_parent(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(POLL_SECONDS)
    _kill_with_descendants(os.getpid())


def _prepare_worker(parent_pid: int, folder: Path, import_path: list[str]) -> None:
    if sys.platform != "win32":
        os.setsid()
    Thread(target=_watch_parent, args=[parent_pid], daemon=True).start()
    os.dup2(2, 1)  # what the model prints, even from C, goes to standard error
    os.chdir(folder)
    sys.path[:] = import_path
    del os.environ["PYTHONSAFEPATH"]
    multiprocessing.set_start_method(None, force=True)  # the platform's own, and not loky's
    # loky replaces a worker that has grown by 300 MB, which would lose the fitted model.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize


def _load(
    source: ModelFile | bytes, arguments: dict[str, object], methods: tuple[str, ...], seed: int
) -> None:
    global _model
    if isinstance(source, ModelFile):
        loaded = source.load()
    else:
        with readers_code("Sending the class to a process of its own"):
            loaded = pickle.loads(source)  # from our own parent
    for name, value in arguments.items():
        if isinstance(value, CommandLineText):
            arguments[name] = value.converted(loaded, name)
    _model = LocalModel(loaded, arguments, methods, seed)


def _call_model(method: Callable[..., Result], *arguments: object) -> Result:
    return method(_model, *arguments)


class RemoteModel:
    """A `LocalModel` in another process, which works in `folder`."""

    def __init__(self, folder: Path) -> None:
        import_path = [str(Path(entry).resolve()) for entry in sys.path]
        self._executor = ProcessPoolExecutor(
            max_workers=1,
            initializer=_prepare_worker,
            initargs=(os.getpid(), folder, import_path),
            env={"PYTHONSAFEPATH": "1"},  # or a reader's random.py would replace Python's
        )

    def __enter__(self) -> Self:
        # A pool's worker may start no process, lest it leave an orphan. Ours watches its parent.
        caller = multiprocessing.current_process()
        was_daemon = caller.daemon
        caller.daemon = False
        try:
            self._executor.submit(os.getpid)  # the first task starts the process
        finally:
            caller.daemon = was_daemon
        (self._process,) = self._executor._processes.values()
        # Otherwise loky waits for ever for the rest of an answer whose sender was killed.
        self._executor._result_queue._writer.close()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> None:
        interrupted = error_type is not None and not issubclass(error_type, Exception)
        deadline = Timer(0 if interrupted else SECONDS_TO_EXIT, self._kill)
        deadline.start()
        self._executor.shutdown()
        deadline.cancel()
        deadline.join()
        self._kill()

    def _kill(self) -> None:
        _kill_with_descendants(self._process.pid)

    def _run(self, activity: str, task: Callable[..., Result], *arguments: object) -> Result:
        with suppress(BrokenProcessPool):
            future = self._executor.submit(task, *arguments)
            while wait([future], POLL_SECONDS).not_done:
                # The model's own pool holds the pipes open, and so hides a death from loky.
                if self._process.exitcode is not None:
                    self._kill()
            return future.result()
        self._executor.shutdown()  # which collects the exit status
        status = self._process.exitcode
        if status in [-number for number in signal.Signals]:
            cause = f"was killed by {signal.Signals(-status).name}"
        else:
            cause = f"died, with status {status}"
        raise InputError(f"{activity}: the model's process {cause}.")

    def load(
        self,
        source: ModelFile | bytes,
        arguments: Mapping[str, object],
        methods: tuple[str, ...],
        seed: int,
    ) -> None:
        """Give the process its model: a file to import, or a pickled class."""
        self._run("Loading the model", _load, source, dict(arguments), methods, seed)

    def instrument(self, wanted: str | None) -> str:
        return self._run("Making the model", _call_model, LocalModel.instrument, wanted)

    def needs_fit(self) -> bool:
        return self._run("Making the model", _call_model, LocalModel.needs_fit)

    def fit(self, set_name: str, videos: Array) -> None:
        self._run(f"Fitting the set {set_name!r}", _call_model, LocalModel.fit, set_name, videos)

    def answer(self, batch: Batch) -> Array:
        return self._run(f"Answering {batch.prompt!r}", _call_model, LocalModel.answer, batch)

    def encode(self, frames: Array, seed: int) -> Array:
        return self._run("Encoding", _call_model, LocalModel.encode, frames, seed)

    def imagine(self, batch: Batch) -> Array:
        return self._run(f"Answering {batch.prompt!r}", _call_model, LocalModel.imagine, batch)

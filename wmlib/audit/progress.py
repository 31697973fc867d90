"""The audit's progress bar."""

from threading import RLock

from tqdm import tqdm


class Progress(tqdm):  # type: ignore[type-arg]
    """A tqdm bar that leaves the caller's process as it was.

    A plain one starts a monitor thread, and its lock fixes multiprocessing's start method.
    """

    monitor_interval = 0
    _lock = RLock()

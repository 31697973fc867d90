"""The audit's progress bar."""

from threading import RLock

from tqdm import tqdm


class Progress(tqdm):  # type: ignore[type-arg]
    """tqdm's own leaves a thread behind, and its lock fixes multiprocessing's start method."""

    monitor_interval = 0
    _lock = RLock()

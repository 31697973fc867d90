"""Running our commands as a user does."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from wmlib.figures.page import REGRESSION

ROOT = Path(__file__).parents[1]
posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals or resource limits")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory limits")


def python(*arguments, cwd=None, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | {REGRESSION: ""} | environment,
        capture_output=True,
        encoding="utf-8",
    )


def wmlib(*arguments, **options):
    return python("-m", "wmlib", *arguments, **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def killed_once(ready, *arguments, **options):
    """Start Python, enter when `ready()` is true, and then kill it with all that it started."""
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, **options)
    family = []
    try:
        while not ready():
            assert process.poll() is None, "it ended before it could be killed"
            time.sleep(0.01)
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process(process.pid).children(recursive=True)
        for member in (process, *family):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def copy_of(folder, *parts):
    """Parts of the checkout, which a test may edit."""
    for part in parts:
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    return folder


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text, f"{path.name} no longer holds {old!r}"
    path.write_text(text.replace(old, new), "utf-8")

"""Make .venv if it is needed, then run a task. Needs only Python 3.11 or later.

python do.py book [ARGS]     run the chapters and build the site
python do.py test [--full]   lint, types, unit tests and nbval; --full adds the slow checks
python do.py lab             open the chapters in JupyterLab
python do.py COMMAND [ARGS]  any other wmlib command, such as `lattice`
"""

import hashlib
import os
import platform
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from typing import TextIO

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
NEWEST_PYTHON = (3, 15)
LONGEST_ROOT = 90  # characters that Windows leaves, of 260, beside the deepest file in .venv
STAMP = VENV / "installed"  # written last, so that an interrupted install is done again
# What a task needs beyond the library itself: optional dependencies, as pyproject.toml names them.
EXTRAS = {
    "audit": {"video"},
    "lab": {"lab", "video"},
    "reproduce": {"dask"},
    "test": {"dask", "lab", "test", "video"},
}


def run(*arguments: str, folder: Path | None = ROOT, output: TextIO | None = None) -> int:
    """Run a module in .venv. Ctrl-C reaches it too, and it is given time to clean up."""
    heard: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, frame: heard.append(number))
    try:
        status = subprocess.call([str(PYTHON), "-m", *arguments], cwd=folder, stdout=output)
    finally:
        signal.signal(signal.SIGINT, usual)
    if heard:
        raise KeyboardInterrupt
    return status


def obstacle() -> str | None:
    """Why the locked packages cannot be installed here, if that can be told in advance."""
    build = sysconfig.get_platform()
    python = sys.version_info[:2]
    if python > NEWEST_PYTHON or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "The locked torch and Numba need Python 3.11 to 3.15, and not a free-threaded one."
    if sys.platform == "darwin":
        if platform.machine() != "arm64":
            return "torch has no wheel for Intel Macs, or for an Intel build of Python."
        least = 14 if python == NEWEST_PYTHON else 13
        if 10 < int(platform.mac_ver()[0].partition(".")[0]) < least:  # 10.16 may hide any version
            return f"On Python {python[0]}.{python[1]}, torch or PyAV needs macOS {least} or later."
    elif build in ("linux-x86_64", "linux-aarch64") and sys.maxsize > 2**32:
        library, version = platform.libc_ver()
        if library != "glibc" or tuple(map(int, version.split("."))) < (2, 28):
            return "torch has no wheel for this Linux: it needs glibc 2.28 or later."
    elif build != "win-amd64":
        return f"torch has no wheel for {build}. The README lists the platforms that have one."
    return None


def install(extras: set[str]) -> None:
    """Make .venv hold the library and `extras`. What earlier tasks installed is kept up to date."""
    recipe = [(ROOT / name).read_bytes() for name in ("requirements.lock", "pyproject.toml")]
    version = hashlib.sha256(b"".join([*recipe, os.fsencode(ROOT)])).hexdigest()
    # The stamp holds the version that was installed, and then the names of its extras.
    stamp = STAMP.read_text().split() if PYTHON.exists() and STAMP.exists() else []
    installed_extras = set(stamp[1:])
    if stamp[:1] == [version] and extras <= installed_extras:
        return
    wanted = sorted(extras | installed_extras)
    cause = obstacle()
    if cause:
        sys.exit(cause)
    print("Installing what this task needs into .venv. This happens once.", file=sys.stderr)
    ours = VENV / "made-by-do"
    if not stamp:
        # An interrupted pip may have left half a package. A .venv that we did not make is kept.
        disposable = ours.exists() or not VENV.exists()
        venv.EnvBuilder(clear=ours.exists(), with_pip=True, symlinks=os.name != "nt").create(VENV)
        if disposable:
            ours.touch()
    STAMP.unlink(missing_ok=True)
    project = f".[{','.join(wanted)}]" if wanted else "."
    pinned = ["--constraint", "requirements.lock", "--editable", project]
    if run("pip", "install", "--quiet", *pinned, output=sys.stderr):
        if os.name == "nt" and len(str(ROOT)) > LONGEST_ROOT:
            sys.exit(f"The install failed: the checkout's path is over {LONGEST_ROOT} characters.")
        sys.exit("The install failed: see pip's message above. The same command tries again.")
    STAMP.write_text(" ".join([version, *wanted]))


def test(arguments: list[str]) -> int:
    checks = [
        ["ruff", "check", "."],
        ["ruff", "format", "--check", "."],
        ["mypy"],
        ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadscope", *arguments],
    ]
    failed = [check[0] for check in checks if run(*check)]
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("This project needs Python 3.11 or later.")
    if not arguments or arguments[0] in ("-h", "--help"):
        print(__doc__)
        return 0
    install(EXTRAS.get(arguments[0], set()))
    if arguments[0] == "test":
        return test(arguments[1:])
    if arguments[0] == "lab":
        return run("jupyterlab", "book", *arguments[1:])
    return run("wmlib", *arguments, folder=None)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)

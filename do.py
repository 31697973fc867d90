"""Make .venv if it is needed, then run a task. Needs only Python 3.11 or later.

python do.py book [ARGS]     run the chapters and build the site
python do.py test [--full]   lint, types, unit tests and nbval; --full adds the slow checks
python do.py lab             open the chapters in JupyterLab
python do.py COMMAND [ARGS]  any other wmlib command, such as `lattice`
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "installed"  # written last, so that an interrupted install is done again


def run(*arguments: str, folder: Path | None = ROOT) -> int:
    return subprocess.call([str(PYTHON), "-m", *arguments], cwd=folder)


def install() -> None:
    recipe = [(ROOT / name).read_bytes() for name in ("requirements.lock", "pyproject.toml")]
    wanted = hashlib.sha256(b"".join([*recipe, os.fsencode(ROOT)])).hexdigest()
    if PYTHON.exists() and STAMP.exists() and STAMP.read_text() == wanted:
        return
    print("Installing into .venv. This happens once.", file=sys.stderr)
    ours = VENV / "made-by-do"
    if not (PYTHON.exists() and STAMP.exists()):
        # An interrupted pip may have left half a package. A .venv that we did not make is kept.
        disposable = ours.exists() or not VENV.exists()
        venv.EnvBuilder(clear=ours.exists(), with_pip=True, symlinks=os.name != "nt").create(VENV)
        if disposable:
            ours.touch()
    STAMP.unlink(missing_ok=True)
    pinned = ["--constraint", "requirements.lock", "--editable", ".[dask,lab,test]"]
    command = [str(PYTHON), "-m", "pip", "install", "--quiet", *pinned]
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The install failed: see pip's message above. Run the command again to retry.")
    STAMP.write_text(wanted)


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
    install()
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

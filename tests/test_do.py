"""do.py's install, on a stand-in project that needs no downloads."""

import shutil

import pytest

from tests.programs import ROOT, killed_once, python

PROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""
BACKEND = """
import pathlib, time, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    pathlib.Path("building").touch()
    while pathlib.Path("stall").exists():
        time.sleep(0.1)
    name, info = "wmlib-1-py3-none-any.whl", "wmlib-1.dist-info"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.writestr("wmlib.py", "import sys; print('ran', *sys.argv[1:])")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: wmlib\\nVersion: 1")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""


@pytest.mark.full
def test_an_interrupted_install_is_done_again(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    home = tmp_path / "é b"
    home.mkdir()
    do = shutil.copy(ROOT / "do.py", home)
    files = {"pyproject.toml": PROJECT, "backend.py": BACKEND, "requirements.lock": "", "stall": ""}
    for name, text in files.items():
        (home / name).write_text(text)

    for moment in (".venv/pyvenv.cfg", "building"):  # before pip exists, and while it works
        with killed_once((home / moment).exists, do, "lattice", cwd=tmp_path):
            pass
    (home / "stall").unlink()
    first, second = (python(do, "lattice", cwd=tmp_path) for _ in range(2))
    assert first.stdout == second.stdout == "ran lattice\n", first.stderr
    assert "Installing" in first.stderr
    assert not second.stderr

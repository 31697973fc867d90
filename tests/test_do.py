"""do.py's install, on a stand-in project that needs no downloads."""

import os
import shutil
import signal
from unittest.mock import Mock

import pytest

import do
from tests.programs import ROOT, killed_once, posix, python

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


def test_each_task_installs_only_what_it_needs(tmp_path, monkeypatch):
    run = Mock(return_value=0)
    monkeypatch.setattr(do, "run", run)
    monkeypatch.setattr(do, "venv", Mock())
    monkeypatch.setattr(do, "VENV", tmp_path)
    monkeypatch.setattr(do, "PYTHON", tmp_path)
    monkeypatch.setattr(do, "STAMP", tmp_path / "installed")
    for task in ("book", "book", "lab", "book", "audit", "reproduce", "test", "lab"):
        do.main([task])
    installed = [call.args[-1] for call in run.call_args_list if call.args[0] == "pip"]
    assert installed == [".", ".[lab,video]", ".[dask,lab,video]", ".[dask,lab,test,video]"]


SLOW_TO_STOP = """
import pathlib, time
try:
    pathlib.Path("started").touch()
    time.sleep(60)
finally:
    time.sleep(1)
    pathlib.Path("cleaned").touch()
"""


@posix
def test_ctrl_c_leaves_the_command_time_to_clean_up(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_TO_STOP)
    code = "import do, sys; do.PYTHON = sys.executable; do.run('slow', folder=sys.argv[1])"
    started = (tmp_path / "started").exists
    with killed_once(started, "-c", code, tmp_path, cwd=ROOT, start_new_session=True) as job:
        os.killpg(job.pid, signal.SIGINT)
        assert job.wait() != 0 and (tmp_path / "cleaned").exists()


@pytest.mark.parametrize(
    ("system", "build", "release", "version", "cause"),
    [
        ("darwin", "arm64", "13.6", (3, 12), None),
        ("darwin", "arm64", "13.6", (3, 15), "macOS 14"),
        ("darwin", "x86_64", "15.1", (3, 12), "Intel"),
        ("win32", "win-amd64", "", (3, 15), None),
        ("win32", "win-arm64", "", (3, 12), "no wheel for win-arm64"),
        ("linux", "linux-aarch64", "2.36", (3, 11), None),
        ("linux", "linux-x86_64", "2.17", (3, 11), "glibc 2.28"),
        ("linux", "linux-x86_64", "2.36", (3, 16), "3.11 to 3.15"),
    ],
)
def test_a_platform_without_torch_is_named(monkeypatch, system, build, release, version, cause):
    monkeypatch.setattr(do, "sys", Mock(platform=system, version_info=version, maxsize=2**63))
    monkeypatch.setattr(
        do, "sysconfig", Mock(get_platform=lambda: build, get_config_var=lambda _: 0)
    )
    facts = {
        "machine": lambda: build,
        "mac_ver": lambda: [release],
        "libc_ver": lambda: ("glibc", release),
    }
    monkeypatch.setattr(do, "platform", Mock(**facts))
    assert cause in do.obstacle() if cause else do.obstacle() is None

"""The wheel, away from the checkout, under an awkward path."""

import re
import tomllib
import zipfile

import pytest
import yaml

from tests.programs import ROOT, python, wmlib
from wmbook.publish.downloads import ARCHIVE, write_archive


@pytest.mark.full
def test_the_wheel_builds_the_book_without_the_checkout(tmp_path):
    built = python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    assert built.returncode == 0, built.stderr
    home = tmp_path / "é b"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(home)
    away = {"cwd": tmp_path, "PYTHONPATH": str(home)}
    for package in ("wmlib", "wmbook"):
        where = python("-c", f"import {package}; print({package}.__file__)", **away)
        assert str(home) in where.stdout

    # Seed 2 fails P9, which the headline run holds. Every page that ran must agree on that.
    done = wmlib("book", "p09", "scoreboard", "-p", "seed", "2", **away)
    assert done.returncode == 0, done.stderr
    for name, verdict in {
        "lattice/p09_reversal": ">failed</span>",
        "lattice/scoreboard": "Failed: P3, P6, P8, P9, P10.",
    }.items():
        page = (tmp_path / f"_build/html/book/{name}.html").read_text("utf-8")
        assert "This is not the headline run" in page
        assert verdict in page
    # Its download is a checkout's, but for the tests.
    write_archive(ROOT, tmp_path / ARCHIVE)
    with zipfile.ZipFile(tmp_path / ARCHIVE) as archive:
        expected = {name for name in archive.namelist() if "/tests/" not in name}
    with zipfile.ZipFile(tmp_path / "_build/html" / ARCHIVE) as archive:
        assert expected - set(archive.namelist()) <= {"wmlib-source/book/.ruff.toml"}
    assert "needs a checkout" in wmlib("book", "--update", **away).stderr


def test_the_lock_and_the_conda_environment_cover_every_dependency():
    def names(requirements):
        return {re.match(r"[\w.-]*", line)[0].lower().replace("_", "-") for line in requirements}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    needed = names(project["dependencies"])
    extras = names(line for extra in project["optional-dependencies"].values() for line in extra)
    assert needed | extras <= names((ROOT / "requirements.lock").read_text("utf-8").splitlines())
    conda = names(yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))["dependencies"])
    assert needed - conda == {"torch", "matplotlib"}
    assert {"pytorch-cpu", "matplotlib-base"} <= conda

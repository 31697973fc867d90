"""Data flows one way, from the world to the page, and imports follow it."""

import ast

import pytest

from tests.programs import ROOT, python

PRESENTATION = ("matplotlib", "IPython", "ipywidgets", "nbformat", "papermill", "click")
LAYERS = ("wmlib.figures", "wmlib.publish", "wmlib.cli", "wmlib.bench")


def imports(package):
    for path in (ROOT / "wmlib" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(("study", "other"), [("lattice", "ball"), ("ball", "lattice")])
def test_a_study_imports_neither_the_other_nor_any_presentation(study, other):
    forbidden = (*PRESENTATION, *LAYERS, f"wmlib.{other}")
    assert [name for name in imports(study) if name.startswith(forbidden)] == []


@pytest.mark.parametrize(("module", "heavy"), [("lattice", "torch"), ("cli", "numpy")])
def test_a_light_import_stays_light(module, heavy):
    done = python("-c", f"import sys, wmlib.{module}; print({heavy!r} in sys.modules)")
    assert done.stdout.strip() == "False"

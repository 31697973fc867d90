"""Data flows one way, from the world to the page, and imports follow it."""

import ast

import pytest

from tests.programs import ROOT, python

PRESENTATION = ("matplotlib", "IPython", "ipywidgets", "nbformat", "papermill", "click")
ABOVE = ("wmlib.figures", "wmlib.publish", "wmlib.cli", "wmlib.bench")
LAYERS = {  # each may import only those before it
    "lattice": [
        "world",
        "scenarios",
        "models",
        "study",
        "measures",
        "experiments",
        "rivals",
        "card",
    ],
    "ball": ["world", "models", "measures", "experiments"],
}


def imports(*paths):
    files = [file for path in paths for file in ([path] if path.suffix else path.rglob("*.py"))]
    for path in files:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, (
                    f"{path} has a relative import, which this test cannot follow"
                )
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(("study", "other"), [("lattice", "ball"), ("ball", "lattice")])
def test_a_study_imports_neither_the_other_nor_any_presentation(study, other):
    forbidden = (*PRESENTATION, *ABOVE, f"wmlib.{other}")
    assert [name for name in imports(ROOT / "wmlib" / study) if name.startswith(forbidden)] == []


@pytest.mark.parametrize("study", LAYERS)
def test_each_layer_imports_only_those_beneath_it(study):
    folder, layers = ROOT / "wmlib" / study, LAYERS[study]
    parts = {path.stem: path for path in folder.iterdir() if path.name[0] not in "_."}
    assert set(parts) - {"weights"} == set(layers)
    for place, layer in enumerate(layers):
        inside = (name.split(".") for name in imports(parts[layer]))
        used = {name[2] for name in inside if name[:2] == ["wmlib", study]}
        assert used <= set(layers[: place + 1]), layer


def test_the_shared_modules_know_no_study():
    shared = [path for path in (ROOT / "wmlib").glob("*.py") if path.stem != "__main__"]
    forbidden = (*PRESENTATION, *ABOVE, "wmlib.ball", "wmlib.lattice", "wmlib.audit")
    assert [name for name in imports(*shared) if name.startswith(forbidden)] == []


@pytest.mark.parametrize(("module", "heavy"), [("lattice", "torch"), ("cli", "numpy")])
def test_a_light_import_stays_light(module, heavy):
    done = python("-c", f"import sys, wmlib.{module}; print({heavy!r} in sys.modules)")
    assert done.stdout.strip() == "False"


def test_the_audit_knows_no_world():
    worlds = ("wmlib.ball", "wmlib.lattice")
    assert [name for name in imports(ROOT / "wmlib/audit") if name.startswith(worlds)] == []

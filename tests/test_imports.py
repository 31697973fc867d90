"""Data flows one way, from the world to the page, and imports follow it."""

import ast
import re
from graphlib import TopologicalSorter

import pytest

from tests.programs import ROOT, python

CORE = ROOT / "wmlib"
PRESENTATION = ("matplotlib", "IPython", "ipywidgets", "nbformat", "papermill", "click")
ABOVE = ("wmlib.figures", "wmlib.audit", "wmlib.cli")
WORLDS = ("wmlib.ball", "wmlib.lattice")
LAYERS = {  # each may import only those before it
    "lattice": [
        "world",
        "scenarios",
        "models",
        "study",
        "measures",
        "predictions",
        "trained",
        "rivals",
    ],
    "ball": ["world", "models", "measures"],
}


def imports(*paths):
    """Every name that these files or folders import, inside functions too."""
    files = [file for path in paths for file in ([path] if path.suffix else path.rglob("*.py"))]
    for path in files:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import, which we cannot follow"
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def starting_with(prefixes, *paths):
    return [name for name in imports(*paths) if name.startswith(prefixes)]


def test_only_the_command_line_imports_the_books_package():
    parts = [x for x in CORE.iterdir() if x.name != "cli" and x.suffix in ("", ".py")]
    assert starting_with("wmbook", *parts) == []


@pytest.mark.parametrize(("study", "other"), [("lattice", "ball"), ("ball", "lattice")])
def test_a_study_imports_neither_the_other_nor_any_presentation(study, other):
    assert starting_with((*PRESENTATION, *ABOVE, f"wmlib.{other}"), CORE / study) == []


@pytest.mark.parametrize("study", LAYERS)
def test_each_layer_imports_only_those_beneath_it(study):
    layers = LAYERS[study]
    parts = {path.stem: path for path in (CORE / study).iterdir() if path.name[0] not in "_."}
    assert set(parts) - {"weights"} == set(layers)
    for place, layer in enumerate(layers):
        inside = starting_with(f"wmlib.{study}.", parts[layer])
        assert {name.split(".")[2] for name in inside} <= set(layers[: place + 1]), layer


def test_the_shared_modules_know_no_study():
    shared = [path for path in CORE.glob("*.py") if path.stem != "__main__"]
    assert starting_with((*PRESENTATION, *ABOVE, *WORLDS), *shared) == []


def test_the_figures_know_no_world_and_no_audit():
    assert starting_with((*WORLDS, "wmlib.audit"), CORE / "figures") == []


def modules():
    """Each module of the core, by its name."""
    paths = {path.relative_to(ROOT).with_suffix("").parts: path for path in CORE.rglob("*.py")}
    return {".".join(parts).removesuffix(".__init__"): path for parts, path in paths.items()}


def test_the_core_has_no_import_cycle():
    files = modules()
    needs = {
        module: {name if name in files else name.rpartition(".")[0] for name in imports(path)}
        for module, path in files.items()
    }
    TopologicalSorter(needs).prepare()  # raises an error that lists a cycle


def test_no_import_of_ours_hides_in_a_string():
    hidden = re.compile(r"""(import_module|resolve_name|__import__|modules\.get)\(f?["']wm""")
    assert [name for name, x in modules().items() if hidden.search(x.read_text("utf-8"))] == []


@pytest.mark.parametrize(("module", "heavy"), [("lattice", "torch"), ("cli", "numpy")])
def test_a_light_import_stays_light(module, heavy):
    done = python("-c", f"import sys, wmlib.{module}; print({heavy!r} in sys.modules)")
    assert done.stdout.strip() == "False"

"""Shift-Tab is the manual, for whatever the reference names or a shown cell calls."""

import ast
import inspect
import re
import sys
from typing import Protocol

import nbformat

from tests.programs import ROOT
from wmbook.publish.chapters import all_chapters
from wmlib import audit, ball, figures, lattice
from wmlib.lattice import measures, models, rivals, scenarios

NAMESPACES = (audit, ball, figures, lattice, measures, models, rivals, scenarios)
HIDING_TAGS = {"hide-input", "remove-input", "remove-cell", "hide-cell"}


def is_ours(thing):
    definition = inspect.isfunction(inspect.unwrap(thing)) or inspect.isclass(thing)
    is_error = inspect.isclass(thing) and issubclass(thing, Exception)
    return definition and not is_error and thing.__module__.startswith(("wmlib", "wmbook"))


def in_the_reference():
    """The functions and classes that the reference names, and every word of its code."""
    pages = [page for page in (ROOT / "book/reference").glob("*.md") if page.name != "code.md"]
    code = re.findall(r"(?s)```.*?```|`[^`]*`", " ".join(x.read_text("utf-8") for x in pages))
    words = set(re.findall(r"\w+", " ".join(code)))
    named = [getattr(module, word, None) for module in NAMESPACES for word in words]
    return {thing for thing in named if is_ours(thing)}, words


def look_up(node, imported):
    """What an expression such as `measures.correlation` stands for, if it was imported."""
    if isinstance(node, ast.Attribute):
        return getattr(look_up(node.value, imported), node.attr, None)
    return imported.get(getattr(node, "id", None))


def in_shown_cells(chapter):
    """The functions and classes that a chapter's shown cells call, and the methods' names."""
    imported, calls = {}, []
    for cell in nbformat.read(chapter.path, 4).cells:
        if cell.cell_type != "code":
            continue
        tags = set(cell.metadata.get("tags", []))
        for node in ast.walk(ast.parse(cell.source)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(("wmlib", "wmbook")):
                exec(ast.unparse(node), imported)
            elif isinstance(node, ast.Call) and ("solution" in tags or not tags & HIDING_TAGS):
                calls.append(node.func)
    called = [look_up(call, imported) for call in calls]
    return set(filter(is_ours, called)), {getattr(call, "attr", "") for call in calls}


def returned_classes(function):
    """Our classes that a function's return annotation names."""
    words = re.findall(r"\w+", str(function.__annotations__.get("return")))
    named = [getattr(sys.modules[function.__module__], word, None) for word in words]
    return [thing for thing in named if inspect.isclass(thing) and is_ours(thing)]


def public():
    """Those functions and classes, with the methods that are used on them and on their results."""
    found, words = in_the_reference()
    for chapter in all_chapters():
        called, methods = in_shown_cells(chapter)
        found |= called
        words |= methods
    waiting, seen = list(found), set()
    while waiting:
        thing = waiting.pop()
        if thing in seen:
            continue
        seen.add(thing)
        if inspect.isclass(thing):
            members = inspect.getmembers(thing, inspect.isroutine)
            used = [x for name, x in members if name in words and name[0] != "_" and is_ours(x)]
            found.update(used)
            waiting += used
        else:
            waiting += returned_classes(thing)
    return found


def faults(thing):
    """What is missing from the help of a function or class."""
    text = inspect.getdoc(thing) or ""
    signature = inspect.signature(thing)
    entries = re.findall(r"^(\*{0,2}\w+(?:, \w+)*)(?: :.*)?\n {4}\S", text, re.M)
    explained = set(re.findall(r"\w+", " ".join(entries))) | {"self"}
    arguments = [] if Protocol in getattr(thing, "__bases__", ()) else signature.parameters
    found = [f"does not explain {name}" for name in arguments if name not in explained]
    returns = not inspect.isclass(thing) and signature.return_annotation not in (None, "None")
    is_context = "Iterator[None]" in str(signature.return_annotation)
    if returns and not is_context and not re.search(r"^(Returns|Yields)\n-+\n", text, re.M):
        found.append("does not say what comes back")
    if not text:
        found.append("has no docstring")
    if re.search(r"numpy\.(_typing|ndarray\[)|FieldInfo|BeforeValidator", str(signature)):
        found.append("has a signature full of private types")
    return found


def test_every_public_function_explains_its_arguments_and_result():
    things = public()
    assert {measures.correlation, ball.cold_start, lattice.Study.model} <= things
    missing = sorted(
        f"{thing.__module__}.{thing.__qualname__}: {'; '.join(faults(thing))}"
        for thing in things
        if faults(thing)
    )
    assert not missing, "\n" + "\n".join(missing)


def test_a_thin_docstring_is_noticed():
    def area(width: int, height: int) -> int:
        """A rectangle's area.

        Parameters
        ----------
        width : int
            Its width, which is multiplied by its height.
        """

    assert faults(area) == ["does not explain height", "does not say what comes back"]

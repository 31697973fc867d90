"""What makes a chapter's run the same for everyone, and which of its outputs are kept."""

import os
from collections.abc import Iterable

from nbformat import NotebookNode

WIDGET = "application/vnd.jupyter.widget-view+json"
SOLUTION_PROMPTS = {
    "code_prompt_show": "Show the solution",
    "code_prompt_hide": "Hide the solution",
}


def kernel_settings(empty_folder: str) -> dict[str, str]:
    """Environment variables that shut out the reader's own plot settings and start-up files."""
    return {
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "MATPLOTLIBRC": os.devnull,
        "IPYTHONDIR": empty_folder,
        "PYTHONSTARTUP": "",
    }


def published(outputs: Iterable[NotebookNode]) -> list[NotebookNode]:
    """All but warnings, which name this machine's paths, and widgets, which would show dead."""
    return [
        output
        for output in outputs
        if output.get("name") != "stderr" and WIDGET not in output.get("data", {})
    ]


def fold_solution(cell: NotebookNode) -> None:
    """Start an exercise's solution collapsed in JupyterLab, and name its fold on the site."""
    cell.metadata["jupyter"] = {"source_hidden": True, "outputs_hidden": True}
    cell.metadata["collapsed"] = True  # JupyterLab keeps this equal to outputs_hidden
    cell.metadata["mystnb"] = SOLUTION_PROMPTS


def clean(notebook: NotebookNode) -> None:
    """Drop timings, widget state and whatever else differs between runs, and fold solutions."""
    for key in ("papermill", "widgets"):
        notebook.metadata.pop(key, None)
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        for key in ("papermill", "execution"):
            cell.metadata.pop(key, None)
        if not cell.metadata.get("tags"):
            cell.metadata.pop("tags", None)
        if cell.cell_type == "code":
            cell.outputs = published(cell.outputs)
        if "solution" in cell.metadata.get("tags", []):
            fold_solution(cell)

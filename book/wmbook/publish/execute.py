"""Running chapters with papermill, and cleaning them so that a re-run changes no byte."""

import logging
import sys
from collections.abc import Iterator, Mapping
from html import escape

import nbformat
import papermill
from joblib import Parallel, cpu_count, delayed, parallel_config
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from tqdm import tqdm

from wmbook.publish.chapters import Chapter, Parameters, described
from wmbook.publish.citations import anchor_citations
from wmbook.publish.kernels import ForkedKernel, FreshKernel
from wmbook.publish.notebooks import clean
from wmlib.errors import RunError
from wmlib.figures.page import REGRESSION

MAX_WORKERS = 4  # a chapter may need a gigabyte
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def _mark_as_changed(notebook: NotebookNode, changes: Parameters) -> None:
    """Say under the title that this is not the headline run."""
    first = next(cell for cell in notebook.cells if cell.cell_type == "markdown")
    title, _, rest = first.source.partition("\n")
    first.source = (
        f'{title}\n\n<div class="wm-changed">This is not the headline run. Its numbers, figures '
        "and verdicts were computed with these parameters, except any that it calls stored: "
        f"<code>{escape(described(changes))}</code>. Its fixed prose and captions describe the "
        f"defaults.</div>\n{rest}"
    )


def _execute(
    chapter: Chapter, changes: Parameters, strict: bool, kernel: type[FreshKernel]
) -> tuple[Chapter, str]:
    """Run one chapter, and return it with the text of the cleaned notebook."""
    logging.getLogger("papermill").setLevel(logging.ERROR)
    kernel.environment = {REGRESSION: "1" if strict else ""}
    try:
        notebook = papermill.execute_notebook(
            chapter.path.absolute(),
            output_path=None,
            parameters=dict(changes),
            kernel_name=KERNEL["name"],
            language=KERNEL["language"],
            progress_bar=False,
            cwd=chapter.path.parent,
            stderr_file=sys.stderr,
            kernel_manager_class=kernel,
            coalesce_streams=True,
            shutdown_kernel="immediate",
        )
    except papermill.PapermillExecutionError as error:
        raise RunError(
            f"The chapter {chapter.name} failed in cell {error.exec_count}, with "
            f"{error.ename}: {error.evalue}\n\n{error.source}"
        ) from None
    except DeadKernelError:
        raise RunError(f"The kernel died in the chapter {chapter.name}.") from None
    clean(notebook)
    anchor_citations(notebook, chapter.source)
    notebook.metadata.kernelspec = KERNEL
    if changes:
        _mark_as_changed(notebook, changes)
    return chapter, nbformat.writes(notebook) + "\n"


def execute(
    plan: Mapping[Chapter, Parameters], strict: bool = False
) -> Iterator[tuple[Chapter, str]]:
    """Run each chapter with its changed parameters, and yield it as text when it finishes.

    If `strict`, a claim that does not hold stops its chapter.
    """
    workers = max(1, min(len(plan), cpu_count(), MAX_WORKERS))
    threads = max(1, cpu_count() // workers)
    kernel = ForkedKernel if workers > 1 and sys.platform == "linux" else FreshKernel
    jobs = (
        delayed(_execute)(chapter, changes, strict, kernel) for chapter, changes in plan.items()
    )
    with parallel_config("loky", inner_max_num_threads=threads):
        finished = Parallel(workers, return_as="generator_unordered", batch_size=1)(jobs)
        yield from tqdm(finished, desc="chapters", total=len(plan))

"""The first code cell of a downloaded chapter. `install` is pasted there, so it stands alone."""


def install(source: str, requirements: list[str]) -> None:
    """On Colab, install the book's library from `source`. Elsewhere, say how to."""
    import importlib.metadata
    import importlib.util
    import os
    import subprocess
    import sys

    library = importlib.util.find_spec("wmlib")
    if library and library.origin:  # a mere folder of that name has no origin
        return
    if "google.colab" not in sys.modules:
        raise SystemExit(f"Run `%pip install {source}` in a cell, and restart the kernel.")
    if source.endswith(".zip") and not os.path.exists(source):  # noqa: PTH110
        from google.colab import files

        print(f"Choose {source}, which every page of the book's site links to.")
        uploaded = list(files.upload())
        if not uploaded:
            raise SystemExit(f"The chapter needs {source}. Run this cell again to choose it.")
        source = f"./{uploaded[0]}"

    def versions() -> set[tuple[str, str]]:
        return {(package.name, package.version) for package in importlib.metadata.distributions()}

    before = versions()
    print("Installing the book's library.")
    # Our own dependencies include a newer Jupyter kernel, which must not replace Colab's.
    for arguments in (requirements, ["--no-deps", source]):
        command = [sys.executable, "-m", "pip", "install", "--quiet", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"The install failed:\n{done.stderr}")
    importlib.invalidate_caches()
    replaced = sorted(name for name, _ in before - versions())
    if replaced:
        from IPython import get_ipython

        # This kernel may have imported the old versions, and cannot forget them.
        get_ipython().kernel.do_shutdown(restart=True)
        raise SystemExit(
            f"The kernel restarts to update {', '.join(replaced)}. Run all cells again."
        )

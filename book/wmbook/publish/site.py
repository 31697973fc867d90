"""Building the site beside the last good one, and swapping it in only when it is whole."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

import yaml
from filelock import FileLock, Timeout

from wmbook.publish.chapters import (
    IN_CHECKOUT,
    SOURCE,
    Chapter,
    Parameters,
    described,
    plan,
    select,
)
from wmlib.errors import InputError, RunError
from wmlib.files import as_path, make_folder, write_atomically

MANIFEST = ".wmlib-site.json"  # the files that a build wrote, and that the next may replace
MANIFEST_FORMAT = 1


def build(
    names: Sequence[str] = (),
    parameters: Parameters | None = None,
    out: Path = Path("_build"),
    source: Path = SOURCE,
) -> Path:
    """Run the named chapters, or all, and build out/html. Others keep their committed outputs."""
    chapters = plan(select(names, source), parameters or {})
    out = as_path(out).resolve()
    if out.is_relative_to((source / "book").resolve()):
        raise InputError(f"--out must lie outside the book's sources (got {out}).")
    site = out / "html"
    work = out / ".wmlib-work"
    _check_replaceable(site)
    make_folder(work)
    from wmbook.publish.execute import execute  # slow to import, so the checks come first

    stage = work / "stage"  # a copy of the book, in which the new site is built
    previous = work / "previous"  # the old site, while the two are swapped
    try:
        with FileLock(work / "lock", timeout=0):
            if previous.exists() and not site.exists():  # a build died between its two renames
                previous.rename(site)
            _discard(stage, previous)
            try:
                executed = dict(execute(chapters))
                _copy_book(source, stage, executed, _banner(chapters))
                fresh = _typeset(source, stage)
                _swap(fresh, site, previous)
            finally:
                _discard(stage)
    except Timeout:
        raise RunError(f"Another build is writing to {out}. Wait, or use another --out.") from None
    return site


def update(names: Sequence[str] = ()) -> None:
    """Run chapters with their defaults, and store the outputs that nbval compares with.

    The bibliography is brought up to date too.
    """
    if not IN_CHECKOUT:
        raise InputError("--update needs a checkout of the project, not an installed copy.")
    chapters = select(names)
    from wmbook.publish import citations
    from wmbook.publish.execute import execute

    write_atomically(SOURCE / citations.PAGE, citations.bibliography(SOURCE))
    before = {chapter: chapter.path.read_bytes() for chapter in chapters}
    for chapter, text in execute(plan(chapters, {}), strict=True):
        if chapter.path.read_bytes() != before[chapter]:
            raise RunError(f"{chapter.name} was edited while it ran, so it was left as it is.")
        write_atomically(chapter.path, text)


def _discard(*folders: Path) -> None:
    """Delete those of the folders that exist."""
    for folder in folders:
        if not folder.exists():
            continue
        for path in folder.rglob("*"):  # Windows deletes no read-only file, and git makes them
            if not path.is_symlink():
                path.chmod(0o700)
        shutil.rmtree(folder)


def _listing(folder: Path) -> set[str]:
    """Every file and link under `folder`."""
    entries = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return {path.relative_to(folder).as_posix() for path in entries}


def _built_files(site: Path) -> set[str]:
    """The files that the last build wrote. A folder that holds anything but a site is refused."""
    if not site.exists() or (site.is_dir() and not any(site.iterdir())):
        return set()
    try:
        manifest = json.loads((site / MANIFEST).read_text("utf-8"))
        return {MANIFEST, *manifest["files"]}
    except (OSError, ValueError, KeyError):
        raise InputError(
            f"{site} exists and is not a site that wmlib built. Move it, or use another --out."
        ) from None


def _check_replaceable(site: Path) -> None:
    """Refuse a place for the site where a build would destroy something of the user's."""
    if site.is_symlink():
        raise InputError(f"{site} is a link, which a build would replace. Use another --out.")
    _built_files(site)


def _banner(chapters: Mapping[Chapter, Parameters]) -> str:
    """A line for the top of every page, since the pages that kept their defaults now disagree."""
    changes = {name: value for changed in chapters.values() for name, value in changed.items()}
    if not changes:
        return ""
    return escape(
        f"Not the headline run: built with {described(changes)}. "
        "A page with no warning under its title kept the defaults."
    )


def _copy_book(source: Path, stage: Path, executed: Mapping[Chapter, str], banner: str) -> None:
    """Lay out the book in `stage`, with the chapters that were run in place of the stored ones."""
    for path in [source / "_toc.yml", *(source / "book").rglob("*.*")]:
        name = path.relative_to(source)
        if path.is_file() and "wmbook" not in name.parts:
            # Contents alone are copied, since an installed package may be read-only.
            write_atomically(stage / name, path.read_bytes())
    for chapter, text in executed.items():
        write_atomically(stage / f"{chapter.file}.ipynb", text)
    config = yaml.safe_load((source / "_config.yml").read_text("utf-8"))
    config["html"]["announcement"] = banner
    config["sphinx"]["config"]["wmbook_source"] = str(source.resolve())
    write_atomically(stage / "_config.yml", yaml.safe_dump(config))


def _typeset(source: Path, stage: Path) -> Path:
    """Run Jupyter Book in `stage`, and return the site. An error names the file in `source`."""
    builder = [sys.executable, "-P", "-c", "from jupyter_book.cli.main import main; main()"]
    strict = ["--all", "--warningiserror", "--nitpick", "--keep-going", "--quiet"]
    done = subprocess.run(
        [*builder, "build", str(stage), *strict],
        env=os.environ | {"NO_COLOR": "1", "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        before_traceback = re.split(r"Traceback \(most|The full traceback", done.stderr)[0]
        cause = before_traceback.strip() or done.stderr
        raise RunError(f"The site did not build:\n{cause.replace(str(stage), str(source))}")
    return stage / "_build" / "html"


def _swap(fresh: Path, site: Path, previous: Path) -> None:
    """Put `fresh` in the place of `site`, keeping whatever the user has added to the old one."""
    _check_replaceable(site)
    ours = _listing(fresh)
    manifest = {"format": MANIFEST_FORMAT, "files": sorted(ours)}
    write_atomically(fresh / MANIFEST, json.dumps(manifest))
    for name in _listing(site) - _built_files(site):
        if name in ours:
            raise RunError(f"The site needs {site / name}, which wmlib did not write. Move it.")
        (fresh / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(site / name, fresh / name, follow_symlinks=False)
    for folder, subfolders, files in os.walk(site):
        if not subfolders and not files:  # a .git in the site needs its empty folders
            (fresh / Path(folder).relative_to(site)).mkdir(parents=True, exist_ok=True)
    if site.exists():
        site.rename(previous)
    fresh.rename(site)
    _discard(previous)

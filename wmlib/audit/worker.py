"""A process of its own for a reader's file, so that it runs as it does by itself."""

import ast
import inspect
import os
import pickle
import re
import subprocess
import sys
from contextlib import suppress
from importlib import import_module, util
from pathlib import Path
from typing import Any, BinaryIO

from wmlib.audit.calling import Subject, their_code
from wmlib.errors import InputError, unknown

START = "from wmlib.audit.worker import serve; serve()"


def _load(file: Path, name: str) -> Any:
    """NAME from a file, which may import its neighbours, relatively or not."""
    sys.argv, sys.dont_write_bytecode, parts, root = [str(file)], True, [file.stem], file.parent
    sys.path.insert(0, str(root))
    if (
        re.search(rb"^\s*from \.", file.read_bytes(), re.MULTILINE)
        or (root / "__init__.py").exists()
    ):
        while len(parts) == 1 or (root / "__init__.py").exists():
            parts, root = [root.name, *parts], root.parent
        sys.path.insert(1, str(root))
    with their_code(f"Importing {file.name}"):
        if len(parts) > 1 and parts[0] not in sys.modules and "." not in "".join(parts):
            module = import_module(".".join(parts))
        else:  # under its own name where that is free, so that a process pool can import it too
            spec: Any = util.spec_from_file_location(
                "audited" if file.stem in sys.modules else file.stem, file
            )
            module = sys.modules[spec.name] = util.module_from_spec(spec)
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
    if not hasattr(module, name):
        raise unknown("name", name, (key for key in vars(module) if key[0] != "_"))
    return getattr(module, name)


def _typed(source: Any, name: str, text: Any) -> Any:
    """An argument from the command line: a Python or JSON literal, unless text is what it takes."""
    with suppress(KeyError, TypeError, ValueError):
        wanted = inspect.signature(source).parameters[name]
        if wanted.annotation in (Path, "Path"):
            return Path(text)
        if wanted.annotation in (str, "str") or isinstance(wanted.default, str):
            return text
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval({"true": "True", "false": "False", "null": "None"}.get(text, text))
    return text


def _subject(
    source: Any, methods: Any, arguments: dict[str, Any], seed: int, typed: bool
) -> Subject:
    with their_code("Sending the class to a process of its own"):
        made = pickle.loads(source) if isinstance(source, bytes) else None  # from our own parent
    made = made or _load(*source)
    return Subject(
        made, methods, {k: _typed(made, k, x) if typed else x for k, x in arguments.items()}, seed
    )


def serve() -> None:
    """Answer the parent's requests. What the model prints, even from C, goes to standard error."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    subject: Any = None
    with suppress(EOFError, KeyboardInterrupt):
        sys.path[:] = pickle.load(requests)
        while True:
            method, arguments = pickle.load(requests)
            try:
                if subject is None:
                    subject = _subject(*arguments)
                reply = subject.fits if method == "make" else getattr(subject, method)(*arguments)
            except InputError as error:
                reply = error
            pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()


class Worker:
    """A `Subject` in another process."""

    def __init__(self, folder: Path, path: list[str], *subject: Any) -> None:
        command = [sys.executable, "-P", "-c", START]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder
        )
        self._requests: BinaryIO = self._process.stdin  # type: ignore[assignment]
        pickle.dump(path, self._requests)
        self._subject = subject

    def __enter__(self) -> "Worker":
        try:
            self.fits: bool = self._call("make", *self._subject)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            self._process.communicate(timeout=5)
        self._process.kill()
        self._process.wait()

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            pickle.dump((method, arguments), self._requests, pickle.HIGHEST_PROTOCOL)
            self._requests.flush()
            reply = pickle.load(self._process.stdout)  # type: ignore[arg-type]
        except (EOFError, BrokenPipeError):
            raise InputError(
                f"The model's process died, with status {self._process.wait()}."
            ) from None
        if isinstance(reply, InputError):
            raise reply
        return reply

    def fit(self, *arguments: Any) -> None:
        self._call("fit", *arguments)

    def answer(self, *arguments: Any) -> Any:
        return self._call("answer", *arguments)

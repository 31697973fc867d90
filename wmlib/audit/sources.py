"""Where answers come from: a class, a factory, a built object, or one of those in a file."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wmlib.audit.calling import Subject, is_class
from wmlib.audit.checks import Exam
from wmlib.audit.scratch import stand_in
from wmlib.audit.worker import Worker
from wmlib.errors import InputError
from wmlib.files import as_path


class Text(str):
    """An argument from the command line, whose type the model's own signature decides."""


@dataclass(frozen=True)
class Source:
    model: Any  # or (FILE, NAME)
    name: str
    arguments: Mapping[str, Any]

    @classmethod
    def of(cls, model: Any, arguments: Mapping[str, Any]) -> "Source":
        if not isinstance(model, str | os.PathLike):
            named = getattr(model, "func", model)
            return cls(model, str(getattr(named, "__name__", type(named).__name__)), arguments)
        file, _, name = os.fspath(model).rpartition(":")
        path = as_path(file).resolve()
        if path.suffix != ".py" or not name.isidentifier():
            raise InputError(
                f"Give a folder from `wmlib export`, or FILE.py:NAME (got {str(model)!r})."
            )
        if not path.is_file():
            raise InputError(f"There is no file {file}.")
        return cls((path, name), name, arguments)

    @contextmanager
    def made(self, exam: Exam, seed: int, training: str = "plain") -> Iterator[Any]:
        """A new subject. One that may be fitted works in a copy of the reader's folder.

        A fit to any set but the plain one also gets a process of its own, to keep its state apart.
        """
        model, here, path = self.model, Path.cwd(), [str(Path(x).resolve()) for x in sys.path]
        in_file, plain = isinstance(model, tuple), training == "plain"
        typed = any(isinstance(value, Text) for value in self.arguments.values())
        arguments = {key: str(x) if isinstance(x, Text) else x for key, x in self.arguments.items()}
        with ExitStack() as stack:
            if "predict" in exam.methods and (in_file or is_class(model)):
                homes = [here]
                if in_file and not model[0].is_relative_to(here):
                    homes.append(
                        next(x for x in model[0].parents if not (x.parent / "__init__.py").exists())
                    )
                copies = [stack.enter_context(stand_in(home, keep_new=plain)) for home in homes]
                if in_file:
                    model = copies[-1] / model[0].relative_to(homes[-1]), model[1]
                # A relative path that leaves the folder would miss its copy.
                arguments |= {
                    k: str((here / x).resolve())
                    for k, x in arguments.items()
                    if typed and x.startswith("..")
                }
                here = copies[0]
            if is_class(model) and not plain:
                model = _by_value(model)
            if isinstance(model, tuple | bytes):
                yield stack.enter_context(
                    Worker(here, path, model, exam.methods, arguments, seed, typed)
                )
            else:
                stack.enter_context(chdir(here))
                yield Subject(model, exam.methods, arguments, seed)


def _by_value(kind: Any) -> Any:
    """The class as bytes, with its module as that is now. Failing that, the class itself."""
    import cloudpickle

    module = sys.modules.get(getattr(kind, "func", kind).__module__)
    with suppress(Exception), ExitStack() as stack:
        if module and module.__name__ != "__main__":
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(kind)
    return kind

"""Where the model that an audit tests runs: in this process or its own, and in which folder.

The model is the user's code. A class that has `fit` is trained once for each of the gas's training
*sets*: "plain", "walls" and "reversed". Training may write files, so each fit runs in a temporary
copy of the user's folder. A model's *twin* is a second model that predicts backward in time, and
an `Exam` is all that the audit knows of one simulated world.
"""

import json
import os
import re
import reprlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import RLock

import cloudpickle

from wmlib.audit.calling import LocalModel, class_of
from wmlib.audit.checks import Exam
from wmlib.audit.global_state import restoring_generators
from wmlib.audit.loading import CommandLineText, ModelFile
from wmlib.audit.scratch import temporary_copy
from wmlib.audit.worker import RemoteModel
from wmlib.audit.worlds import named_model

RunningModel = LocalModel | RemoteModel
_ONE_AT_A_TIME = RLock()  # threads share the generators, the current folder and the networks' modes


class ModelSource:
    """A class, a factory, a built model, "FILE.py:NAME", or the name of one of the book's."""

    def __init__(
        self, model: object, arguments: Mapping[str, object], exam: Exam, seed: int
    ) -> None:
        self.twin: object = None  # only the book's models of the gas bring a backward twin
        if not isinstance(model, str | os.PathLike):
            named = getattr(model, "func", model)  # a `partial` goes by its function's name
            self.name = str(getattr(named, "__name__", type(named).__name__))
        elif re.search(r"(?i)\.py(:|$)", os.fspath(model)):
            model = ModelFile.parse(os.fspath(model))
            self.name = model.name
        else:
            self.name = os.fspath(model)
            with restoring_generators():
                model, self.twin = named_model(exam.world, self.name)
        self.model = model
        self.arguments = arguments
        self.methods = exam.methods
        self.seed = seed

    def recorded_arguments(self) -> dict[str, object]:
        """The model's arguments as JSON values. Those from the command line stay as typed."""
        bound = self.model.keywords if isinstance(self.model, partial) else {}
        return {name: _as_json(value) for name, value in {**bound, **self.arguments}.items()}

    def surely_needs_fit(self) -> bool:
        """Whether it is plain, without running any of its code, that the model must be fitted."""
        if "dream" in self.methods:  # a model of the ball, which an audit never trains
            return False
        if isinstance(self.model, ModelFile):
            return self.model.defines_fit()
        return hasattr(class_of(self.model), "fit")

    @contextmanager
    def in_place(self) -> Iterator[RunningModel]:
        """The model, in the current folder."""
        with self._running(self.model, self.arguments, Path.cwd()) as running:
            yield running

    @contextmanager
    def in_copy(self, set_name: str) -> Iterator[RunningModel]:
        """A new model to fit to one set, in a copy of the current folder and of its file's.

        Only the plain set's fit leaves anything behind. The others get a process of their own.
        """
        here = Path.cwd()
        model = self.model
        is_plain = set_name == "plain"
        arguments = dict(self.arguments)
        for name, value in arguments.items():
            if isinstance(value, CommandLineText) and value.startswith(".."):  # outside the copy
                arguments[name] = CommandLineText((here / value).resolve())
        with ExitStack() as stack:
            folder = stack.enter_context(temporary_copy(here, is_plain))
            if isinstance(model, ModelFile):
                home = here
                copy = folder
                copied = model.path.is_relative_to(here) and model.moved(here, copy).path.exists()
                if not copied:  # then the model's own folder needs a copy too
                    home = model.top_folder()
                    copy = stack.enter_context(temporary_copy(home, is_plain))
                model = model.moved(home, copy)
            elif not is_plain:
                model = _pickled(model)
            yield stack.enter_context(self._running(model, arguments, folder))

    @contextmanager
    def _running(
        self, model: object, arguments: Mapping[str, object], folder: Path
    ) -> Iterator[RunningModel]:
        """A file or a pickled class in a process of its own, and anything else in this one."""
        if isinstance(model, ModelFile | bytes):
            with RemoteModel(folder) as remote:
                remote.load(model, arguments, self.methods, self.seed)
                yield remote
        else:
            local = LocalModel(model, arguments, self.methods, self.seed)
            with _ONE_AT_A_TIME, restoring_generators(), chdir(folder), local:
                yield local


def _as_json(value: object) -> object:
    """`value` as JSON would hold it, or else a short description."""
    with suppress(TypeError, ValueError):
        return json.loads(json.dumps(value, allow_nan=False, default=os.fspath))
    return reprlib.repr(value)


def _pickled(source: object) -> object:
    """A class as bytes, with its module as that is now. Failing that, the class itself."""
    module = sys.modules.get(class_of(source).__module__)
    with suppress(Exception), ExitStack() as on_exit:
        if module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            on_exit.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(source)
    return source

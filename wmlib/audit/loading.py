"""Loading the model that an audit tests from the user's Python file, as that file would run alone.

The user names it as FILE.py:NAME, and may give it arguments on the command line. The file is only
ever run in a *worker*, a process of its own: see `worker.py`.
"""

import ast
import inspect
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from wmlib.audit.calling import readers_code
from wmlib.errors import InputError, unknown
from wmlib.files import as_path

JSON_WORDS = {"true": "True", "false": "False", "null": "None"}


class CommandLineText(str):
    """An argument from the command line, whose type the model's own signature decides."""

    def converted(self, source: object, name: str) -> object:
        """This text as the argument `name` of the class or factory `source`.

        It is read as a Python or JSON literal, unless that parameter takes text or a path.
        """
        text = str(self)
        with suppress(KeyError, TypeError, ValueError):
            parameter = inspect.signature(source).parameters[name]  # type: ignore[arg-type]
            if parameter.annotation in (Path, "Path"):
                return Path(text)
            if parameter.annotation in (str, "str") or isinstance(parameter.default, str):
                return text
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(JSON_WORDS.get(text, text))
        return text


@dataclass(frozen=True)
class ModelFile:
    """FILE.py:NAME, where NAME is a class, a factory or a built model."""

    path: Path
    name: str

    @classmethod
    def parse(cls, text: str) -> "ModelFile":
        file, _, name = text.rpartition(":")
        path = as_path(file).resolve()
        if path.suffix.lower() != ".py" or not name.isidentifier():
            raise InputError(f"Name the model in the file, as FILE.py:NAME (got {text!r}).")
        if not path.is_file():
            raise InputError(f"There is no file {file}.")
        return cls(path, name)

    def defines_fit(self) -> bool:
        """Whether NAME is a class with a `fit` of its own. This does not run the file."""
        with readers_code(f"Importing {self.path.name}"):
            tree = ast.parse(self.path.read_bytes(), self.path)
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and node.name == self.name:
                return any(getattr(member, "name", None) == "fit" for member in node.body)
        return False

    def moved(self, folder: Path, copy: Path) -> "ModelFile":
        """The same model, in a copy of a folder that holds its file."""
        return ModelFile(copy / self.path.relative_to(folder), self.name)

    def top_folder(self) -> Path:
        """The file's folder, or the outermost package that holds it."""
        folder = self.path.parent
        while (folder.parent / "__init__.py").exists():
            folder = folder.parent
        return folder

    def load(self) -> object:
        """Import the file, and return NAME. This takes over the process, so only a worker may."""
        source = self.path.read_bytes()
        sys.argv = [str(self.path)]
        sys.dont_write_bytecode = True
        sys.path.insert(0, str(self.path.parent))

        # The file keeps its own name where that is free, so that a process pool can import it too.
        module_name = "audited" if self.path.stem in sys.modules else self.path.stem
        imports_relatively = re.search(rb"^\s*from \.", source, re.MULTILINE)
        in_package = False
        if imports_relatively or self.path.with_name("__init__.py").exists():
            root = self.top_folder().parent
            sys.path.insert(1, str(root))
            parts = self.path.relative_to(root).with_suffix("").parts
            in_package = parts[0] not in sys.modules and "." not in "".join(parts)
            if in_package:
                module_name = ".".join(parts)

        # A model that the file saved whole, when it ran as a script, seeks its classes in __main__.
        main = vars(sys.modules["__main__"])
        main["__getattr__"] = lambda name: getattr(sys.modules.get(module_name), name)

        with readers_code(f"Importing {self.path.name}"):
            if in_package:
                module = import_module(module_name)
            else:
                module = ModuleType(module_name)
                module.__file__ = str(self.path)
                sys.modules[module_name] = module
                exec(compile(source, self.path, "exec"), vars(module))
        if not hasattr(module, self.name):
            raise unknown("name", self.name, (key for key in vars(module) if key[0] != "_"))
        return getattr(module, self.name)

"""The errors that the command line reports in one line, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from types import ModuleType


class InputError(ValueError):
    """Something that the caller gave cannot be used. The message names the cause."""


class RunError(RuntimeError):
    """Work began and could not finish. The message says where it stopped."""


def expect(name: str, value: object, kind: type) -> None:
    """Refuse a mix-up of our own objects, such as a study in place of its settings."""
    if not isinstance(value, kind):
        raise InputError(f"{name} must be of type {kind.__name__} (got {type(value).__name__}).")


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the likeliest correction."""
    choices = list(known)
    close = get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")


def video_library() -> ModuleType:
    """PyAV, which only MP4 files need, or an error that says how to install it."""
    try:
        import av
    except ImportError:
        raise InputError(
            'MP4 needs an extra: run `pip install ".[video]"` in the checkout.'
        ) from None
    return av

"""Checked, frozen settings, whether they come from Python or from `-p NAME VALUE`."""

from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, TypeAdapter, ValidationError

from wmlib.errors import InputError, unknown


def _as_number(value: Any) -> Any:
    """Let `1e3` stand for 1000, and stop True from standing for 1."""
    if getattr(value, "ndim", None) == 0:  # a scalar of NumPy's or torch's
        value = value.item()
    if isinstance(value, bool):
        raise ValueError("must be a whole number, not true or false")
    if isinstance(value, str):
        try:
            return float(value) if "e" in value.lower() else Decimal(value)
        except (InvalidOperation, ValueError):
            return value
    return value


Whole = Annotated[int, BeforeValidator(_as_number)]


def _explain(error: ValidationError, subject: str = "") -> InputError:
    causes = []
    for problem in error.errors():
        cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
        name = subject or ".".join(map(str, problem["loc"]))
        causes.append(f"{name} {cause} (got {problem['input']})" if name else cause)
    return InputError("; ".join(causes))


_adapter = cache(TypeAdapter)  # building one costs far more than using it


def checked(name: str, value: Any, kind: Any) -> Any:
    """`value` as the annotated type `kind`, or an error that names the argument."""
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        raise _explain(error, name) from None


def whole(name: str, value: Any, low: int, high: int) -> int:
    """`value` as an int from `low` to `high`."""
    with suppress(ValidationError):
        if low <= (number := _adapter(Whole).validate_python(value)) <= high:
            return number
    raise InputError(f"{name} must be a whole number from {low:,} to {high:,} (got {value!r}).")


class Parameters(BaseModel):
    """Base for settings: an unknown name, a wrong type or a wrong range raises `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, /, **values: Any) -> None:
        for name in values:
            if name not in type(self).model_fields:
                raise unknown("parameter", name, type(self).model_fields)
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise _explain(error) from None

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """From values that may still be text, as on the command line."""
        return cls(**values)

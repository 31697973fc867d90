"""Checked, frozen settings, whether they come from Python or from `-p NAME VALUE` in a command.

A type such as `Seed` carries its own range, which pydantic enforces. `checked` and `whole` test one
value, `validated` tests a function's arguments, and `Parameters` is the base of a class of
settings. All of them raise an `InputError` that names the value.
"""

from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cache, wraps
from inspect import Parameter, Signature, signature, unwrap
from typing import Annotated, Any, Literal, ParamSpec, Protocol, Self, TypeVar, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from wmlib.errors import InputError, expect, unknown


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


# Types that carry their own ranges. `checked`, `validated` and `Parameters` enforce them.
Whole = Annotated[int, BeforeValidator(_as_number)]
Count = Annotated[Whole, Field(ge=1)]
Seed = Annotated[Whole, Field(ge=0, lt=2**63)]
Steps = Annotated[Whole, Field(ge=1, le=1_000_000)]  # of training
Size = Annotated[Whole, Field(ge=1, le=4096)]  # of a batch or a layer
Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, le=100, allow_inf_nan=False)]  # a rate, a weight or a scale
Optimisers = Literal["muon", "adam"]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _explain(error: ValidationError, subject: str = "") -> InputError:
    """Pydantic's error as one sentence. `subject` names the value, if it is not a named field."""
    causes = []
    for problem in error.errors():
        cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
        name = subject or ".".join(map(str, problem["loc"]))
        causes.append(f"{name} {cause} (got {problem['input']!s:.60})" if name else cause)
    return InputError("; ".join(causes))


_adapter = cache(TypeAdapter)  # building one costs far more than using it


def checked(name: str, value: Any, kind: Any) -> Any:
    """`value` as the annotated type `kind`, or an error that names the argument."""
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        raise _explain(error, name) from None


def whole(name: str, value: object, low: int, high: int) -> int:
    """Check that a value is a whole number within a range, or raise an `InputError`.

    Parameters
    ----------
    name : str
        What the error calls the value.
    value : object
        What the caller gave, such as 1000, 1e3 or "1000".
    low, high : int
        The least and the greatest number allowed.

    Returns
    -------
    int
        The number.
    """
    with suppress(ValidationError):
        number = _adapter(Whole).validate_python(value)
        if low <= number <= high:
            return number
    raise InputError(f"{name} must be a whole number from {low:,} to {high:,} (got {value!r}).")


def validated(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Check a public function's arguments against their annotations, on every call.

    An argument is checked if its type is a range such as `Seed`, a `Literal`, or a class of ours.
    """
    names = list(signature(function).parameters)
    namespace = unwrap(function).__globals__  # where its annotations were written

    @cache
    def type_of(name: str) -> Any:
        annotation = function.__annotations__.get(name)
        with suppress(NameError):  # a type that is imported only for mypy is not checked
            return eval(annotation, namespace) if isinstance(annotation, str) else annotation
        return None

    def check_argument(name: str, value: object) -> Any:
        kind = type_of(name)
        if get_origin(kind) in (Annotated, Literal):
            return checked(name, value, kind)
        ours = isinstance(kind, type) and kind.__module__.startswith("wmlib")
        if ours and Protocol not in kind.__bases__:
            expect(name, value, kind)
        return value

    @wraps(function)
    def checking(*values: Any, **named: Any) -> Result:
        ordered = list(map(check_argument, names, values))
        by_name = {name: check_argument(name, value) for name, value in named.items()}
        surplus = values[len(names) :]  # passed on, so that Python itself refuses them
        return function(*ordered, *surplus, **by_name)

    return checking


class Parameters(BaseModel):
    """Base for settings: an unknown name, a wrong type or a wrong range raises `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def __pydantic_init_subclass__(cls, **options: object) -> None:
        """Show only names and defaults under Shift-Tab, where pydantic would show its checks."""
        cls.__signature__ = Signature(
            [
                Parameter(name, Parameter.KEYWORD_ONLY, default=field.default)
                for name, field in cls.model_fields.items()
            ]
        )

    def __init__(self, /, **values: object) -> None:
        for name in values:
            if name not in type(self).model_fields:
                raise unknown("parameter", name, type(self).model_fields)
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise _explain(error) from None

    def but(self, **changes: object) -> Self:
        """A copy of these settings with some changed.

        Parameters
        ----------
        **changes
            New values, by name. They are checked as the first ones were.

        Returns
        -------
        Parameters
            New settings of the same class.
        """
        return type(self)(**self.model_dump() | changes)


class OptimiserSettings(Parameters):
    """The optimiser's settings, which are part of the settings of every trained model."""

    optimiser: Optimisers = "muon"  # Muon takes the matrices, and Adam the rest
    thinnest: Size = 12  # a matrix with fewer rows or columns gains nothing from Muon
    momentum: Share = 0.9  # Muon's, and Adam's first beta
    second_momentum: Share = 0.99  # Adam's second beta
    clip: Amount = 1.0  # on the gradient's norm, or 0 for none

"""What an audited model shares with its caller: the global random generators, and torch's modes.

An audit seeds those generators, so that its result can be repeated, and puts torch's modules in
evaluation mode. The helpers here do that, and put everything back afterwards.
"""

import gc
import random
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from types import ModuleType
from typing import TypeVar

import numpy as np

Instance = TypeVar("Instance")


def loaded_torch() -> ModuleType | None:
    """torch, if anything has imported it. That takes seconds, and many models do without."""
    return sys.modules.get("torch")


def seed_generators(seed: int) -> None:
    """Many models ignore the generator that they are handed, so the global ones are seeded too."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    torch = loaded_torch()
    if torch:
        torch.manual_seed(seed)


@contextmanager
def restoring_generators() -> Iterator[None]:
    """Put the global generators of Python, NumPy and torch back on leaving."""
    with ExitStack() as on_exit:
        on_exit.callback(random.setstate, random.getstate())
        on_exit.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        torch = loaded_torch()
        if torch:
            on_exit.callback(torch.set_rng_state, torch.get_rng_state())
            if torch.cuda.is_initialized():
                on_exit.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
            if torch.backends.mps.is_available():
                on_exit.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
            # This one runs first. A GPU that is not in use yet has a seed, but no state.
            on_exit.callback(torch.manual_seed, torch.initial_seed())
        else:
            on_exit.callback(_unseed_torch)
        yield


def _unseed_torch() -> None:
    """If the model was the first to import torch, leave it as random as a new import is."""
    torch = loaded_torch()
    if torch:
        torch.seed()


def no_gradients() -> AbstractContextManager[None]:
    torch = loaded_torch()
    return torch.no_grad() if torch else nullcontext()


def _instances(base: type[Instance]) -> list[Instance]:
    """Every object of a class, be it in an attribute, a global or a closure."""
    classes = [base]
    for each in classes:  # the list grows as it is read, until it holds every subclass
        classes += type.__subclasses__(each)
    # `gc.get_objects` would also hold on to tuples that other threads are building, and break them.
    return [each for each in gc.get_referrers(*set(classes)) if issubclass(type(each), base)]


@contextmanager
def evaluation_mode() -> Iterator[None]:
    """Put the torch modules that exist now in evaluation mode, and back on leaving."""
    with ExitStack() as on_exit:
        torch = loaded_torch()
        if torch:
            training = [x for x in _instances(torch.nn.Module) if getattr(x, "training", False)]
            for module in training:
                # `eval` would do this by calling `train`, which a user's class may have redefined
                # as its training loop.
                module.training = False
                on_exit.callback(setattr, module, "training", True)
        yield

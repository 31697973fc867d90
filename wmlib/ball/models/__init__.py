"""The trained models. Each folder here is an architecture, which registers its own recipes."""

import pkgutil
from importlib import import_module

for _module in pkgutil.iter_modules(__path__, f"{__name__}."):
    if _module.ispkg:
        import_module(_module.name)

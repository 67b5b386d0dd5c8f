"""Public names that are imported on first use, so that `--help` and workers start fast."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any


def lazy_exports(
    namespace: dict[str, Any], names_by_module: Mapping[str, str]
) -> tuple[list[str], Callable[[str], Any], Callable[[], list[str]]]:
    """A module's `__all__`, `__getattr__` and `__dir__`. Each value lists names, separated by spaces."""
    module_of = {name: module for module, names in names_by_module.items() for name in names.split()}

    def get(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module '{namespace['__name__']}' has no attribute '{name}'")
        namespace[name] = found = getattr(importlib.import_module(f"loopengine.{module_of[name]}"), name)
        return found

    return sorted(module_of), get, lambda: sorted(module_of)

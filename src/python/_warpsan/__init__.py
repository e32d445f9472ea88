"""Tells warpsan's agent what only a framework knows. Nothing runs until one is imported."""

from __future__ import annotations

import sys

TYPE_CHECKING = False  # importing typing would slow the start of every Python
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# A framework's module, and the function of ours that gets it once it has been imported.
HOOKS = {
    "torch": ("pytorch", "attach"),
    "torch._inductor.output_code": ("inductor", "attach_to_output"),
    "torch._inductor.compile_fx": ("inductor", "attach_to_compiler"),
    "torch._functorch._aot_autograd.autograd_cache": ("inductor", "attach_to_cache"),
    "jax._src.compiler": ("xla", "attach"),
    "jax._src.distributed": ("ranks", "attach_to_jax"),
    "lightning.fabric.plugins.environments.lightning": ("ranks", "attach_to_lightning"),
    "lightning_fabric.plugins.environments.lightning": ("ranks", "attach_to_lightning"),
}


def warn(hook: str, error: Exception) -> None:
    print(f"warpsan: places will be less exact: the {hook} hook gave {error!r}", file=sys.stderr)


def attach(name: str, module: ModuleType) -> None:
    """Without the agent the hook is kept, since warpsan.start() may yet bring one."""
    if name not in HOOKS:
        return
    from importlib import import_module

    hook, function = HOOKS[name]
    try:
        if import_module(".agent", __name__).is_present():
            del HOOKS[name]
            getattr(import_module(f".{hook}", __name__), function)(module)
    except Exception as error:
        warn(hook, error)


def attach_to_imported() -> None:
    for name in [name for name in HOOKS if sys.modules.get(name)]:
        attach(name, sys.modules[name])


class Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self.spec = spec
        self.original: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self.spec.loader = self.original
        self.original.exec_module(module)
        attach(self.spec.name, module)


class Finder:
    def __init__(self) -> None:
        self.searching: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in HOOKS or name in self.searching:
            return None
        from importlib.util import find_spec

        self.searching.add(name)
        try:
            spec = find_spec(name)
        finally:
            self.searching.remove(name)
        if spec is not None and spec.loader is not None:
            spec.loader = Loader(spec)  # type: ignore[assignment]
        return spec


class PackageFinder:
    """Gives the package `warpsan` to a Python in which it is not installed."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != "warpsan":
            return None
        from importlib.machinery import PathFinder
        from os.path import dirname

        return PathFinder.find_spec(name, [dirname(dirname(__file__))])


def watch_imports() -> None:
    if not any(isinstance(finder, Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, Finder())
        sys.meta_path.append(PackageFinder())

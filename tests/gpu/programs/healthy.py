"""Workloads from public libraries, with random weights, in which nothing is wrong.

Usage: healthy.py NAME...  runs these workloads, or all those of a group
       healthy.py --list   gives each workload's name, group and framework

HEALTHY_DEVICE=cpu runs PyTorch's on the CPU.
"""

import ast
import importlib
import os
import sys
import traceback
from pathlib import Path

FOLDER = Path(__file__).parent / "healthy"
FRAMEWORKS = {
    "language": "torch",
    "generation": "torch",
    "vision": "torch",
    "speech": "torch",
    "training": "torch",
    "science": "torch",
    "in_jax": "jax",
    "in_cupy": "cupy",
}


def workloads_of(group):
    """Its public functions, found without importing a framework."""
    statements = ast.parse((FOLDER / f"{group}.py").read_text()).body
    names = [each.name for each in statements if isinstance(each, ast.FunctionDef)]
    return [name for name in names if not name.startswith("_")]


GROUP_OF = {name: group for group in FRAMEWORKS for name in workloads_of(group)}


def passes(name):
    try:
        group = GROUP_OF[name]
        workload = getattr(importlib.import_module(group), name)
        if FRAMEWORKS[group] == "torch":
            sys.modules["torch"].manual_seed(0)
        workload()
    except Exception as error:
        traceback.print_exc()
        print(f"{name} failed: {type(error).__name__}:", *str(error).splitlines()[:1], flush=True)
        return False
    print(name, "ok", flush=True)
    return True


def main(words):
    if words == ["--list"]:
        for name, group in GROUP_OF.items():
            print(name, group, FRAMEWORKS[group])
        return 0
    if not words:
        return __doc__
    sys.path.insert(0, str(FOLDER))
    os.environ.setdefault("HF_HUB_OFFLINE", "1")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    chosen = [workloads_of(word) if word in FRAMEWORKS else [word] for word in words]
    results = [passes(name) for names in chosen for name in names]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

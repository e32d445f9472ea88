"""Fills the wheel with an installed tree, which it builds unless WARPSAN_TREE names one."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class TreeHook(BuildHookInterface):  # type: ignore[misc]
    def build_tree(self) -> Path:
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            sys.exit(f"warpsan needs Linux on x86-64, not {sys.platform} on {platform.machine()}")
        self.scratch = tempfile.TemporaryDirectory(prefix="warpsan-")
        folder = Path(self.scratch.name)
        # pip's isolation would hide pip itself from the step that fetches nvcc.
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        make = ["make", "install", f"BUILD={folder}/build", f"PREFIX={folder}/tree"]
        for words in (["scripts/need-packages", "make"], make):
            if subprocess.run(words, cwd=self.root, env=env, check=False).returncode:
                sys.exit("warpsan did not build; docs/install.md says what it needs")
        return folder / "tree"

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        given = os.environ.get("WARPSAN_TREE")
        tree = Path(given) if given else self.build_tree()
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + os.environ.get("WARPSAN_PLATFORM", "linux_x86_64")
        # The command is the launcher itself: a Python in front would change the program's
        # environment and signals.
        build_data["shared_scripts"] = {str(tree / "bin/warpsan"): "warpsan"}
        package = tree / "lib/warpsan/python/warpsan"
        build_data["force_include"] = {str(package): "warpsan"}
        # `pip install --target` would drop a folder named lib.
        build_data["shared_data"] = {
            str(path): str(name / path.relative_to(tree / folder))
            for folder, name in (("lib", Path("libexec")), ("share", Path("share")))
            for path in (tree / folder).rglob("*")
            if path.is_file()
        }

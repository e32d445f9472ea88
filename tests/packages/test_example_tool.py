"""CONTRIBUTING.md's commands add a tool that works, with no other change to the source."""

import json
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent


def build_with_the_example(tree, nvcc):
    for folder in ("src", "examples", "packaging", "scripts", "tests", "bench"):
        shutil.copytree(ROOT / folder, tree / folder)
    shutil.copy(ROOT / "CMakeLists.txt", tree)
    section = (ROOT / "CONTRIBUTING.md").read_text().partition("## Add a tool")[2]
    commands = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    commands += f"""
        scripts/check-layers
        cmake -B build -DCMAKE_BUILD_TYPE=None -DWARPSAN_WERROR=ON -DNVCC='{nvcc}'
        cmake --build build -j 4 --target warpsan agent"""
    done = subprocess.run(["sh", "-ec", commands], cwd=tree, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return tree / "build"


def test_the_example_tool_counts_instructions(native, command, tmp_path):
    ours = command.parent.parent
    nvcc = re.search(r"^NVCC:\w+=(.*)", (ours / "CMakeCache.txt").read_text(), re.MULTILINE)[1]
    build = build_with_the_example(tmp_path, nvcc)
    # The CPU device is the same for a tool without an observer.
    shutil.copytree(
        ours / "lib/warpsan",
        build / "lib/warpsan",
        ignore=lambda _, names: [name for name in names if (build / "lib/warpsan" / name).exists()],
        dirs_exist_ok=True,
        symlinks=True,
    )
    warpsan, program = build / "bin/warpsan", ours / "programs/cpu/straight"
    assert "warpsan icount" in native(warpsan, "--help").stdout
    assert "icount) operands=" in (build / "share/bash-completion/completions/warpsan").read_text()

    report = tmp_path / "report.json"
    run = native(warpsan, "icount", "--device=cpu", "--strict", f"--json={report}", program)
    assert run.returncode == 0, run.stderr
    [finding] = json.loads(report.read_text())["findings"]
    listing = native(command, "inspect", "--sass", program).stdout
    length = [line for line in listing.splitlines() if "/*" in line and "EXIT" in line]
    instructions = int(re.search(r"/\*(\w+)\*/", length[0])[1], 16) // 16 + 1
    assert (finding["kind"], finding["count"]) == ("instructions", 3 * 2 * 50 * instructions)
    assert "its threads ran" in native(warpsan, "report", "--show-notes", report).stdout

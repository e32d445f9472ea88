"""Runs scripts, tests and notebooks that use the Python package."""

import json
import os
import subprocess
import sys
import textwrap

from conftest import ROOT, Run

# The module `kernels`, over cpu/programs/library.cu.
KERNELS = """
import ctypes
library = ctypes.CDLL({path!r})
for name in ("root", "clamped_root", "twice"):
    getattr(library, name).restype = ctypes.c_float
for name in ("root", "clamped_root", "capture_root"):
    getattr(library, name).argtypes = [ctypes.c_float]
library.start_root.argtypes = [ctypes.c_float, ctypes.c_int]
def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(library, name)
"""

# For the scripts themselves.
RAISED = """
import warpsan
def raised(work, *arguments):
    try:
        with warpsan.check():
            work(*arguments)
    except warpsan.Error as error:
        return error
"""


def stage_package(command, folder):
    """Lays out the build as pip would, and gives the folder that holds the package."""
    site = folder / "prefix/lib/site-packages"
    site.mkdir(parents=True)
    (folder / "prefix/bin").symlink_to(command.parent)
    (folder / "prefix/lib/warpsan").symlink_to(command.parent.parent / "lib/warpsan")
    (site / "warpsan").symlink_to(ROOT / "src/python/warpsan")
    return site


class Project:
    """A user's folder, in which the run's report is to be report.json."""

    def __init__(self, folder, path=(), library=None, python=sys.executable):
        self.folder, self.python = folder, python
        folders = [*path, folder, *os.environ.get("PYTHONPATH", "").split(":")]
        self.env = {"PYTHONPATH": ":".join(os.path.abspath(each) for each in folders if each)}
        self.write("raised.py", RAISED)
        if library:
            self.write("kernels.py", KERNELS.format(path=str(library)))

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text))

    def run(self, *words, before=(), env=None, timeout=120):
        report = self.folder / "report.json"
        report.unlink(missing_ok=True)
        done = subprocess.run(
            [*before, self.python, *words],
            cwd=self.folder,
            env={**os.environ, **self.env, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
        # pytest shows this after a failure.
        print(f"==== {done.args} gave {done.returncode}\n{done.stdout}\n{done.stderr}")
        document = json.loads(report.read_text()) if report.exists() else None
        return Run(done.returncode, done.stdout, done.stderr, document)

    def script(self, text, status=0, **options):
        self.write("main.py", text)
        run = self.run("main.py", **options)
        assert run.status == status
        return run

    def pytest(self, text, *words, **options):
        """Gives the run, and each test's outcomes."""
        self.write("test_it.py", text)
        self.write("pytest.ini", "[pytest]\n")
        run = self.run("-m", "pytest", "-rA", "-p", "no:cacheprovider", *words, **options)
        outcomes = {}
        for line in run.out.splitlines():
            outcome, found, rest = line.partition(" test_it.py::")
            if found and outcome.isupper():
                outcomes.setdefault(rest.split()[0], []).append(outcome)
        return run, {name: " ".join(sorted(each)) for name, each in outcomes.items()}


def check_installation(prefix, library, folder):
    """The manual's first example and the plugin, in an environment that has only the wheel."""
    project = Project(folder, library=library, python=prefix / "bin/python")
    run = project.script(
        """
        import pathlib, warpsan
        warpsan.start(device="cpu", json="report.json")
        import kernels
        from raised import raised
        assert pathlib.Path(warpsan.__file__).with_name("py.typed").exists()
        assert "site-packages" in warpsan.__file__
        assert raised(kernels.root, 4) is None
        with warpsan.ignore():
            kernels.root(-4)
        assert raised(kernels.root, -9).findings[0]["operation"] == "sqrt(-9)"
        assert len(warpsan.findings()) == warpsan.health()["errors"] == 1
        """
    )
    assert [finding["operation"] for finding in run.findings] == ["sqrt(-9)"]
    tests = """
        import kernels
        def test_bad(): kernels.root(-1)
        def test_good(): kernels.root(1)
        """
    _, outcomes = project.pytest(tests, "--warpsan", "--warpsan-device", "cpu")
    assert outcomes == {"test_bad": "FAILED", "test_good": "PASSED"}

"""Fixtures for the tests that run the `warpsan` command.

WARPSAN names the command and WARPSAN_TEST_PROGRAMS the folder of built test programs; both default
to those in build/.
"""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

pytest.register_assert_rewrite("option_checks")

ROOT = Path(__file__).parent.parent


@dataclass
class Run:
    status: int
    out: str
    text: str
    report: dict | None

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def coverage(self):
        return self.report["coverage"]


@pytest.fixture(scope="session")
def command():
    return Path(os.environ.get("WARPSAN", ROOT / "build/bin/warpsan")).absolute()


@pytest.fixture(scope="session")
def programs():
    return Path(os.environ.get("WARPSAN_TEST_PROGRAMS", ROOT / "build/programs")).absolute()


def run(words, env=None, timeout=280):
    return subprocess.run(
        words,
        capture_output=True,
        errors="replace",
        timeout=timeout,
        env={**os.environ, **(env or {})},
        check=False,
    )


@pytest.fixture
def native():
    return lambda *words, **options: run(words, **options)


@pytest.fixture
def warpsan(command, tmp_path):
    """Runs a command of warpsan, with a JSON report if it takes one."""

    def call(name, *words, **options):
        path = tmp_path / "report.json"
        path.unlink(missing_ok=True)
        asks = ["--json", path] if name in ("fp", "none", "inspect") else []
        done = run([command, name, *asks, *words], **options)
        report = json.loads(path.read_text()) if path.exists() else None
        return Run(done.returncode, done.stdout, done.stderr, report)

    return call

"""The package's exceptions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

# As in the JSON report. Python 3.8 must be able to load the plugin for pytest, and lacks dict[...].
TYPE_CHECKING = False
if TYPE_CHECKING:
    Finding = dict[str, Any]
else:
    Finding = dict


class Error(Exception):
    """An error was born in a checked block. The package's other exceptions derive from this one."""

    __module__ = "warpsan"

    def __init__(self, message: str, findings: Iterable[Finding] = ()) -> None:
        super().__init__(message)
        self.findings: list[Finding] = list(findings)


class Unchecked(Error):
    """Something ran without checks, or the verdict on it could not be had."""

    __module__ = "warpsan"


class StartError(Error):
    """warpsan could not be started as asked, or has not been started."""

    __module__ = "warpsan"

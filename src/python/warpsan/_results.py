"""What the whole run has found so far."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from ._agent import Wait
from ._errors import Finding
from ._run import Run, Scope, started_run

# A training loop may ask for the numbers in every step, and a report can take a second.
REST = 20  # times as long as the last one took


class Measured(NamedTuple):
    numbers: dict[str, float]
    news: int
    stale_at: float


_measured: Measured | None = None


def whole_run(run: Run) -> Scope:
    return Scope(has_waited=run.agent.wait() is Wait.IDLE)


def findings() -> list[Finding]:
    """Waits for the device, and gives the run's findings so far, as the JSON report has them."""
    run = started_run("findings")
    return [each.finding for each in run.report(whole_run(run)).told]


def health() -> dict[str, float]:
    """Waits for the device, and gives flat names and numbers about the run, for a logger.

    New errors and warnings show at once. When it is called often, the other numbers lag a little.
    """
    global _measured
    run = started_run("health")
    scope = whole_run(run)
    news, began = run.outlook(scope)["news"], time.monotonic()
    if _measured is None or news != _measured.news or began >= _measured.stale_at:
        numbers = measure(run, scope)
        now = time.monotonic()
        _measured = Measured(numbers, news, now + REST * (now - began))
    return dict(_measured.numbers)


def measure(run: Run, scope: Scope) -> dict[str, float]:
    document = run.report(scope).document
    severities = [finding["severity"] for finding in document["findings"]]
    coverage = document["coverage"]
    unchecked = [kernel for kernel in coverage["unchecked"] if kernel["reason"] != "skipped"]
    return {
        "errors": severities.count("error"),
        "warnings": severities.count("warning"),
        "notes": severities.count("note"),
        "launches": coverage["launches"],
        "unchecked_launches": sum(kernel["launches"] for kernel in unchecked),
        "skipped_launches": coverage["skipped_launches"],
        **{headroom_name(row): row["bits"] for row in document.get("headroom", [])},
    }


def headroom_name(row: dict[str, Any]) -> str:
    return f"{'headroom_backward' if row['pass'] == 'backward' else 'headroom'}/{row['name']}"

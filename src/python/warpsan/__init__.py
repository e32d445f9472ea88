"""Finds where a NaN or an Inf was born on the GPU, from inside a Python program.

    import warpsan

    warpsan.start()
    with warpsan.check():
        loss = model(batch)

The manual's page docs/python.md describes all of it.
"""

from ._blocks import check, ignore
from ._errors import Error, Finding, StartError, Unchecked
from ._results import findings, health
from ._start import start
from ._watch import on_finding

__all__ = [
    "Error",
    "Finding",
    "StartError",
    "Unchecked",
    "check",
    "findings",
    "health",
    "ignore",
    "on_finding",
    "start",
]

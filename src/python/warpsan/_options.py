"""Turns the keywords of start() into the launcher's options."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ._errors import StartError

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Union

    Word = Union[str, float, os.PathLike[str]]  # noqa: UP007
    Value = Union[bool, None, Word, Sequence[Word]]  # noqa: UP007
    # An option's name, with the value of each time that it is given. A flag's is None.
    Options = dict[str, list[Union[str, None]]]  # noqa: UP007

REPEATABLE = {"--suppressions", "--kernel-name", "--kernel-name-exclude"}


def text_of(keyword: str, word: object) -> str:
    if isinstance(word, (str, os.PathLike)):
        return os.fsdecode(word)
    if isinstance(word, (int, float)) and not isinstance(word, bool):
        return str(word)
    raise TypeError(f"warpsan.start() cannot take {word!r} for {keyword}")


def from_keywords(keywords: Mapping[str, Value]) -> Options:
    """False gives an option that must not be there, and None says nothing about it."""
    options: Options = {}
    for keyword, value in keywords.items():
        name = "--" + keyword.replace("_", "-")
        if isinstance(value, bool):
            options[name] = [None] if value else []
        elif isinstance(value, (list, tuple)):
            texts = [text_of(keyword, word) for word in value]
            options[name] = [*texts] if name in REPEATABLE or not texts else [",".join(texts)]
        elif value is not None:
            options[name] = [text_of(keyword, value)]
    return options


def words_of(options: Options) -> list[str]:
    return [
        name if value is None else f"{name}={value}"
        for name, values in options.items()
        for value in values
    ]


def is_same(first: str | None, second: str | None) -> bool:
    if first is None or second is None:
        return first is second
    try:
        return float(first) == float(second)
    except ValueError:
        return os.path.abspath(first) == os.path.abspath(second)


def require_agreement(tool: str | None, asked: Options, run: Mapping[str, Any]) -> None:
    """Raises unless a run that has begun already does all that is asked."""
    given: Options = {}
    for name, value in run["options"]:
        given[name] = [*given.get(name, []), value] if name in REPEATABLE else [value]
    given["--device"] = [run["device"]]
    conflicts = [f"{tool} is asked for, and it runs {run['tool']}"] * (
        tool not in (None, run["tool"])
    )
    for name, values in asked.items():
        has = given.get(name, [])
        is_met = all(any(is_same(value, other) for other in has) for value in values)
        if (is_met if values else not has) or (name, values) == ("--device", ["auto"]):
            continue
        wanted, present = (" ".join(words_of({name: each})) for each in (values, has))
        conflicts.append(
            f"{wanted or f'no {name}'} is asked for, and it has {present or f'no {name}'}"
        )
    if conflicts:
        raise StartError(
            f"warpsan runs already, and its options cannot change: {'; '.join(conflicts)}. Give "
            "the same options where it was started, or leave them out of this call."
        )

"""What a role's function is given, and what it gives back."""

import threading
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypedDict

from ._records import Entry


@dataclass(frozen=True, kw_only=True)
class Job:
    """One attempt at one task."""

    entry: Entry
    """The entry that woke the role, whole."""
    task: str = ""
    """The role's `task` in the team file."""
    inputs: list[Entry] = field(default_factory=list)
    """Whole entries: the run's first, the nearest ancestor of each kind, and what a gather collected."""
    view: str = ""
    """The sources that fit the role's `budget`, each with its id."""
    id: str = ""
    """The task's id, the same in every attempt. A task may run twice, so key side effects by it."""
    attempt: int = 1
    stopped: threading.Event = field(default_factory=threading.Event)
    """Set once the result is no longer wanted. An async function is cancelled then."""


class Output(TypedDict, total=False):
    """An entry that a function writes. Marks such as [e12] in `text` are added to `cites`."""

    text: str
    data: Any
    cites: list[str]
    confidence: float
    key: str


Result = str | Output | Iterable[str | Output]
Function = Callable[[Job], Result | Awaitable[Result]]


def entries_of(result: object) -> list[object]:
    if isinstance(result, str | Mapping):
        result = [result]
    if not isinstance(result, Iterable):
        raise TypeError(f"the function returned {type(result).__name__}, not a text, a dict or a list of those")
    return [{"text": item} if isinstance(item, str) else item for item in result]

"""The board's records, under the names that the HTTP API gives their fields."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field


class Stale(BaseModel, frozen=True):
    """Says that `result` rests on an entry which has since been replaced or retracted."""

    run: str
    board: str
    team: str
    result: str
    passage: str
    """The entry that changed. It may be of any kind."""
    kind: str
    state: Literal["replaced", "retracted"]
    old: str
    """Its text and data, cut after 16 KiB."""
    new: str
    """The same of its current version, which is `replaced_by`. Empty if it was retracted."""
    replaced_by: str | None = None
    source: str = ""
    place: str = ""
    """Its file and line, page or row."""
    title: str = ""
    new_title: str = ""


class Entry(BaseModel, frozen=True):
    """One immutable record on a board."""

    id: str
    board: str
    kind: str
    text: str
    time: datetime
    seq: int
    author: str = ""
    data: Any = None
    title: str = ""
    source: str = ""
    part: str = ""
    line: int | None = None
    end_line: int | None = None
    unit: str = ""
    tags: list[str] = []
    key: str = ""
    version: int = 0
    scope: str = ""
    parent: str | None = None
    run: str | None = None
    task: str | None = None
    cites: list[str] = []
    covers: list[str] = []
    confidence: float | None = None
    pinned: bool = False
    visible_to: list[str] = []
    system: bool = False
    replaced_by: str | None = None
    retracted: bool = False
    corrects: str | None = None
    """The role's output that a person, the `author`, replaced with this entry."""
    stale: list[Stale] = []
    """The first hundred changed entries that it rests on. Only `Client.entry` and `Run.result` fill this in."""


class Hit(Entry, frozen=True):
    """An entry that a search found. `signal` says what brought it in."""

    score: float
    signal: str


class Placement(BaseModel, frozen=True):
    """Why an entry is in a view, or is not."""

    id: str
    key: str
    score: float
    tokens: int
    cut: bool
    reason: str


class View(BaseModel, frozen=True):
    """The sources that fit a budget. `text` is ready for a prompt."""

    text: str
    tokens: int
    included: list[Placement] = []
    omitted: list[Placement] = []


class Usage(BaseModel, frozen=True):
    """What the model calls of a run's agents took. A function's own calls are not counted."""

    calls: int
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    cost: float = 0


class Source(BaseModel, frozen=True):
    """An entry that a run's result rests on. `text` is only its start; `Client.entry(id)` reads all of it."""

    cited: str
    """The entry that the result cites: this one, or one that leads to it."""
    id: str
    kind: str
    source: str = ""
    part: str = ""
    """The sheet or attachment within `source`, such as `sheet Costs`."""
    line: int | None = None
    end_line: int | None = None
    unit: str = ""
    """What `line` and `end_line` count if not lines: page, row, paragraph, slide or cell."""
    title: str = ""
    text: str = ""


class OutputChange(BaseModel, frozen=True):
    """An output of a rerun, `entry`, with the earlier one in its place, `was`."""

    state: Literal["changed", "new", "gone"]
    kind: str
    item: str = ""
    """The place of the item that it is beneath."""
    entry: str | None = None
    was: str | None = None


class Comparison(BaseModel, frozen=True):
    """How many outputs of a rerun differ from the earlier run's, apart from the ids that they cite."""

    with_: str = Field(alias="with")
    """The earlier run: `rerun_of`, or if that has no result, the last before it that has one."""
    same: int
    changed: int
    new: int
    gone: int
    outputs: list[OutputChange]
    """The first thousand of those that are not the same."""
    dropped: list[str] = []
    """People's corrections and posts that the rerun did not keep."""


class Run(BaseModel, frozen=True):
    """A goal and all that descends from it. Only the state `done` is a full success."""

    id: str
    board: str
    team: str
    state: Literal["running", "waiting", "done", "partial", "failed", "escalated", "stalled", "cancelled", "limit"]
    reason: str
    usage: Usage
    scope: str = ""
    behind: str | None = None
    """The run whose turn it waits for, or that holds it."""
    lacks_agent: bool = False
    """It can go no further until an agent connects."""
    on_hold: bool = False
    """A person has taken over the conversation in an earlier run."""
    result: Entry | None = None
    sources: list[Source] = []
    stale: list[Stale] = []
    """The first hundred changed entries that the result rests on."""
    dropped: list[str] = []
    """What people had written, and a correction or retry retracted with the work that it stood on."""
    rerun_of: str | None = None
    fresh: bool = False
    saved: Usage = Usage(calls=0, prompt_tokens=0, completion_tokens=0)
    """What the calls that a rerun reused had cost. They are not in `usage`."""
    kept: int = 0
    """How many of people's answers, decisions, corrections and retractions a rerun took over."""
    outputs: Comparison | None = None
    """Set on a rerun once it is done or partial."""
    last_rerun: str | None = None
    """The newest rerun of this run, which can then no longer be retried, corrected or replied to."""
    replaced_by: str | None = None
    """The newest rerun that is done or partial."""


class Task(BaseModel, frozen=True):
    """One role's work on one entry."""

    id: str
    board: str
    run: str
    team: str
    role: str
    entry: str
    state: Literal[
        "gathering", "queued", "ready", "leased", "retrying", "waiting", "done", "failed", "escalated", "cancelled"
    ]
    attempts: int
    reason: str = ""
    outputs: list[str] = []
    agent: str = ""
    file: str = ""
    """That agent's version of the team file, which may not be the run's."""
    dismissed: bool = False
    """It escalated, and a person took it out of the inbox."""
    action: str | None = None
    """The `tool_call` entry of a call that is not repeatable, until its outcome is known."""


class Ask(BaseModel, frozen=True):
    """One item of the inbox: a task that needs a person. `id` is the task's."""

    id: str
    board: str
    run: str
    role: str
    reason: Literal["person", "approval", "unknown", "escalation"]
    text: str
    """The role's task, what needs approval, whose outcome is unknown, or why the role cannot."""
    entry: Entry
    """The entry that woke the role."""
    since: datetime
    token: int
    """Changes when the same task asks something else."""
    deadline: datetime | None = None
    """When it escalates, or its call is refused."""
    item: str = ""
    """The file, row or line of the item that `entry` is, or is beneath."""
    later: list[Entry] = []
    """What the customer has said since: the newest 20 messages, each cut to 2,000 bytes."""
    inputs: list[str] = []
    writes: str = ""
    """For a person's role, the kind of entry that the reply becomes."""
    data_schema: Any = Field(default=None, alias="schema")  # BaseModel has a method named schema
    """For a person's role, the JSON Schema that the reply's data must satisfy."""
    output_schema: Any = None
    """For an escalation or an approval, the JSON Schema of data that is to become the role's output."""
    tool: str = ""
    arguments: Any = None
    key: str = ""
    """The call's idempotency key."""
    may_have_run: str = ""
    """Why the call may have taken effect already. An approval has it only after a restore."""
    ran_before: str | None = None
    """The `tool_call` entry of another turn that has made the same call."""
    ran_before_unconfirmed: bool = False
    """The tool never reported success for that call, so it may have had no effect."""
    stopped: bool = False
    """The task was cancelled, so the call cannot be approved."""


class Change(BaseModel, frozen=True):
    """The new state of an entry, a task or a call; with none of them, of a run."""

    seq: int
    board: str
    state: str
    run: str | None = None
    entry: Entry | None = None
    task: str | None = None
    call: str | None = None

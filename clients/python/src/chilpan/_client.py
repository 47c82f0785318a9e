import math
import os
import time
import warnings
from collections.abc import Generator, Iterator, Mapping
from typing import Any, Self, TypedDict

from ._address import Address
from ._api import API, RETRY_DELAY, path, without_none
from ._errors import Error, is_transient
from ._operations import Operations
from ._records import Ask, Change, Entry, Hit, Run, Stale, Task, View
from ._team import Team, team_fields

Names = list[str] | tuple[str, ...]


class Limits(TypedDict, total=False):
    """A run's limits, named as in a team file. `time` is in seconds."""

    tasks: int
    depth: int
    time: float
    tokens: int
    cost: float


class Client(Operations):
    """A coordinator's boards, over HTTP. Threads may share one.

    With no arguments it uses CHILPAN_URL and CHILPAN_TOKEN, or else the server of the
    folder CHILPAN_DIR (default .chilpan). While no coordinator answers, a request is
    repeated for `patience` seconds. A repeated write lands once.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        dir: str | os.PathLike[str] | None = None,
        patience: float = 30,
    ) -> None:
        self._api = API(Address.choose(url, token, dir), patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.close()

    def post(
        self,
        board: str,
        kind: str,
        text: str = "",
        *,
        data: Any = None,
        key: str | None = None,
        if_version: int | None = None,
        scope: str | None = None,
        parent: str | None = None,
        author: str | None = None,
        title: str | None = None,
        source: str | None = None,
        tags: Names | None = None,
        cites: Names | None = None,
        visible_to: Names | None = None,
        confidence: float | None = None,
        pinned: bool = False,
    ) -> Entry:
        """Writes an entry. With `if_version`, any other version of `key` is a conflict; 0 creates only."""
        fields = {name: value for name, value in locals().items() if name != "self"}
        return Entry(**self._api.post("/entries", **fields))

    def entry(self, id: str) -> Entry:
        """Reads an entry, current or not."""
        return Entry(**self._api.get(path("entries", id)))

    def entries(
        self, board: str, *, kinds: Names | None = None, key: str | None = None, scope: str | None = None
    ) -> Iterator[Entry]:
        """Yields a board's current entries, oldest first."""
        return (Entry(**item) for item in self._api.items("/entries", board=board, kind=kinds, key=key, scope=scope))

    def retract(self, entry: str | Entry) -> Entry:
        """Takes an entry out of views and search, and cancels the open tasks on it. It stays in history."""
        return Entry(**self._api.post(path("entries", id_of(entry), "retract")))

    def search(
        self,
        board: str,
        query: str,
        *,
        kinds: Names | None = None,
        scope: str | None = None,
        limit: int = 10,
        literal: bool | None = None,
    ) -> list[Hit]:
        """Returns the best entries first. With no `scope`, it looks into every scope.

        By default it finds only entries that hold a word of the query. `literal=False` adds related ones.
        """
        page = self._api.get("/search", board=board, q=query, kind=kinds, scope=scope, limit=limit, literal=literal)
        return [Hit(**item) for item in page["items"]]

    def query(self, board: str | None, sql: str = "", *, run: str | None = None) -> list[dict[str, Any]]:
        """Runs one SQLite SELECT over current entries, and returns a dict for each row.

        Each kind is a table, with the fields of its entries and of their data as columns. With no `sql`, it lists
        the tables. With `run`, it reads only that run's entries, and `board` may be None.
        """
        table = self._api.post("/query", board=board, run=run, sql=sql)
        for note in table.get("notes", []):
            warnings.warn(note, stacklevel=2)
        return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]

    def view(
        self,
        board: str,
        query: str,
        *,
        budget: int = 4000,
        kinds: Names | None = None,
        scope: str | None = None,
        tokenizer: str | None = None,
    ) -> View:
        """Returns the sources that fit in `budget` tokens. With no `scope`, only unscoped ones."""
        view = self._api.post(
            "/view", board=board, query=query, budget=budget, kinds=kinds, scope=scope, tokenizer=tokenizer
        )
        return View(**without_none(view))

    def watch(
        self, board: str | None = None, *, run: str | None = None, after: int | None = None
    ) -> Generator[Change, None, None]:
        """Yields each change from this call on, or after the one whose seq is `after`.

        Each comes once and in order. After a disconnection it keeps reconnecting, with no time limit.
        """
        latest = self._api.get("/status")["seq"]
        return self._follow(board, run, latest if after is None else after)

    def _follow(self, board: str | None, run: str | None, after: int) -> Generator[Change, None, None]:
        while True:
            try:
                for event in self._api.events(board=board, run=run, after=after, records=True, text=False):
                    if event.event == "change":
                        fields = event.json()
                        after = fields["seq"]
                        yield Change(**fields | {"entry": fields.get("record") if "entry" in fields else None})
            except Error as error:
                if not is_transient(error):
                    raise
            time.sleep(RETRY_DELAY)

    def run(
        self,
        goal: str,
        *,
        team: Team | None = None,
        board: str | None = None,
        scope: str | None = None,
        reads: Names | None = None,
        data: Any = None,
        timeout: float | None = None,
    ) -> Run:
        """Does `start`, then `wait`."""
        return self.wait(self.start(goal, team=team, board=board, scope=scope, reads=reads, data=data).id, timeout)

    def start(
        self,
        goal: str,
        *,
        team: Team | None = None,
        board: str | None = None,
        scope: str | None = None,
        reads: Names | None = None,
        data: Any = None,
    ) -> Run:
        """Starts a run and returns at once. Agents and workers do its tasks.

        `team` is a team file's path, a built-in team's name, or rules as the HTTP API takes them.
        The default is the team attached to `board`. `reads` are further boards for its views to draw on.
        """
        if team is None and reads:
            team = self._attached_rules(board)
        choice = {} if team is None else team_fields(team)
        entry = without_none({"text": goal, "board": board, "scope": scope, "data": data})
        return self._run(self._api.post("/runs", entry=entry, reads=reads or None, **choice))

    def wait(self, run: str, timeout: float | None = None) -> Run:
        """Returns a run once it has ended or waits for a person. A TimeoutError does not stop the run."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        pause = 0.01
        while (fields := self._api.get(path("runs", run)))["state"] == "running":
            if time.monotonic() >= deadline:
                raise TimeoutError(f"run {run} is still running after {timeout} s; see: coordinator tasks --run {run}")
            time.sleep(pause := min(2 * pause, RETRY_DELAY))
        return self._run(fields)

    def cancel(self, run: str) -> Run:
        """Stops a run. One that has ended is returned as it is."""
        return self._run(self._api.post(path("runs", run, "cancel")))

    def inbox(self, *, board: str | None = None, run: str | Run | None = None) -> list[Ask]:
        """Returns what waits for a person, oldest task first."""
        page = self._api.get("/inbox", board=board, run=None if run is None else id_of(run))
        return [Ask(**item) for item in page["items"]]

    def reply(
        self,
        task: str | Ask,
        text: str = "",
        *,
        data: Any = None,
        approve: bool | None = None,
        as_result: bool = False,
        token: int | None = None,
        author: str | None = None,
    ) -> Task:
        """Answers an item of the inbox, and returns its task. If someone else was first, it is a conflict.

        A tool call needs `approve`; False refuses it, with `text` as the reason. False also dismisses an escalation.
        For a call that `may_have_run`, `text` alone is its real outcome, and approving runs it again with the same key.
        With `as_result`, the reply becomes the role's output, and the role does not try again.
        With a `token`, the reply is a conflict if the task has since asked something else. An Ask supplies its own.
        """
        if token is None and isinstance(task, Ask):
            token = task.token
        route = path("tasks", id_of(task), "reply")
        said = {"text": text, "data": data, "approve": approve, "as_result": as_result or None}
        return Task(**self._api.post(route, token=token, author=author, **said))

    def retry(self, target: str | Run | Task | Ask, *, limits: Limits | None = None) -> Run:
        """Retries a run's failed tasks, or one failed or escalated task. Returns the reopened run without waiting.

        Those of `limits` that are higher than the run's replace them. A run that stopped at a limit needs that.
        """
        if limits and "time" in limits:
            limits = {**limits, "time": round(limits["time"] * 1e9)}  # the API takes nanoseconds
        id = id_of(target)
        return self._run(self._api.post(path("tasks" if id.startswith("t") else "runs", id, "retry"), limits=limits))

    def stale(self, *, board: str | None = None, run: str | Run | None = None) -> list[Stale]:
        """Returns a row for each changed entry that a result rests on, oldest run first.

        `board` matches if the run or that entry is on it. A run that a rerun has replaced is listed only as `run`.
        """
        rows = self._api.items("/stale", board=board, run=None if run is None else id_of(run))
        return [Stale(**row) for row in rows]

    def rerun(
        self, run: str | Run, *, team: Team | None = None, reads: Names | None = None, fresh: bool = False
    ) -> Run:
        """Starts a new run of a run's goal and items, and returns it without waiting.

        Model calls that have not changed are reused, unless it is `fresh`. `team` is as for `start`, and defaults to
        the goal's last rules. `reads` replace the boards that the run was given beyond its team's.
        """
        choice = {} if team is None else team_fields(team)
        return self._run(self._api.post(path("runs", id_of(run), "rerun"), reads=reads, fresh=fresh, **choice))

    def correct(self, entry: str | Entry, text: str = "", *, data: Any = None, author: str | None = None) -> Entry:
        """Replaces a role's output, and returns the new entry without waiting for what stood on it to be redone.

        It must satisfy the role's `writes`. Whichever of `text` and `data` is left out stays as it was.
        """
        return Entry(**self._api.post(path("entries", id_of(entry), "correct"), text=text, data=data, author=author))

    def _run(self, fields: dict[str, Any]) -> Run:
        if "result" in fields and "sources" not in fields:  # the response to a write has no sources
            fields = self._api.get(path("runs", fields["id"]))
        return Run.model_validate(fields | {"result": self.entry(fields["result"]) if "result" in fields else None})

    def _attached_rules(self, board: str | None) -> Mapping[str, Any]:
        digest = board and self._api.get(path("boards", board)).get("rules")
        if not digest:
            advice = f"coordinator attach --board {board or 'BOARD'} --team FILE"
            raise Error("invalid", f"a run needs a team, or a board that has one: {advice}")
        return dict(self._api.get(path("rules", digest)))


def id_of(record: str | Entry | Run | Task | Ask) -> str:
    return record if isinstance(record, str) else record.id

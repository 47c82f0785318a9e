"""The methods of Client that keep a board in service for an application."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from ._api import API, path
from ._records import Usage
from ._team import Team, team_fields

Right = Literal["read", "post", "reply", "work", "admin"]


class Token(BaseModel, frozen=True):
    """What the bearer of a token may do. An empty `board` or `scope` means all."""

    name: str
    can: list[Right]
    board: str = ""
    scope: str = ""
    expires: datetime | None = None


class Timer(BaseModel, frozen=True):
    """The next firing of a timer in one scope of a board."""

    board: str
    name: str
    due: datetime
    scope: str = ""
    since: str | None = None
    """The entry that armed it. A cron timer has none."""


class Cap(BaseModel, frozen=True):
    """A daily cap. Zero is none."""

    tokens: int = 0
    cost: float = 0


class Spending(BaseModel, frozen=True):
    """What a scope, or with none its whole board, has spent today."""

    board: str
    spent: Usage
    resets: datetime
    scope: str = ""
    cap: Cap = Cap()


class Erased(BaseModel, frozen=True):
    """What an erasure removed or would remove, and in the last three what it cannot reach."""

    entries: list[str]
    runs: list[str]
    receipts: int
    """How many it blanks in runs that stay."""
    tokens: int
    """How many it revokes, since they were for that scope alone."""
    derived: list[str]
    """Entries that were written from the erased ones, or by a program or person who could see them."""
    other_boards: list[str]
    """Those with a scope of the same name."""
    backups: list[str]
    """Other board files in the coordinator's folder."""


class Operations:
    _api: API

    def attach(self, board: str, team: Team, *, require_scope: bool | None = None) -> None:
        """Makes entries posted to the board start runs of the team, and the team's timers fire there."""
        self._api.post(path("boards", board, "attach"), require_scope=require_scope, **team_fields(team))

    def create_token(
        self,
        name: str,
        can: Sequence[Right],
        *,
        board: str | None = None,
        scope: str | None = None,
        expires: timedelta | None = None,
    ) -> str:
        """Makes a token and returns its secret, which cannot be had again. A name in use is a conflict."""
        end = None if expires is None else (datetime.now(UTC) + expires).isoformat()
        return str(self._api.post("/tokens", name=name, can=can, board=board, scope=scope, expires=end)["token"])

    def tokens(self) -> list[Token]:
        """Lists the tokens by name, the expired ones too."""
        return [Token(**item) for item in self._api.get("/tokens")["items"]]

    def revoke_token(self, name: str) -> Token:
        """Ends a token, and its open requests, at once."""
        return Token(**self._api.delete(path("tokens", name)))

    def timers(self, *, board: str | None = None, scope: str | None = None) -> Iterator[Timer]:
        """Yields the timers that are armed, by board, scope and name."""
        return (Timer(**item) for item in self._api.items("/timers", board=board, scope=scope))

    def spending(self, *, board: str | None = None, scope: str | None = None, limit: int = 100) -> list[Spending]:
        """Returns today's spend: a board's total and then its busiest scopes, or with no `board` each total."""
        return [Spending(**item) for item in self._api.get("/spending", board=board, scope=scope, limit=limit)["items"]]

    def erase(self, *ids: str, board: str | None = None, scope: str | None = None, yes: bool = False) -> Erased:
        """Removes some entries, or a board's scope, from every file. Without `yes` it only says what would go."""
        return Erased(**self._api.post("/erase", entries=ids or None, board=board, scope=scope, yes=yes))

import asyncio
import math
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, overload

from ._api import RETRY_DELAY
from ._attempt import Attempt, log
from ._client import Client
from ._errors import Error, is_transient
from ._job import Function
from ._process import background_loop, on_signals, spawn

F = TypeVar("F", bound=Function)

POLL_INTERVAL = 0.05  # seconds; the stop deadline is polled, because a signal handler must not take a lock
RELEASE_TIMEOUT = 3  # seconds to hand unfinished tasks back to the coordinator


class Worker:
    """Works the `engine: external` roles of a team with Python functions.

    It holds at most `slots` tasks at once. Once told to stop it takes no more, gives
    those `drain` seconds to finish, and hands back the rest.
    """

    def __init__(self, team: str, *, client: Client | None = None, slots: int = 8, drain: float = 5) -> None:
        if slots < 1 or drain < 0:
            raise ValueError("a worker needs at least one slot, and a drain that is not negative")
        self._team, self._slots, self._drain = team, slots, drain
        self._api = (client or Client())._api
        self._id = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
        self._functions: dict[str, Function] = {}
        self._attempts: set[Attempt] = set()
        self._deadline = math.inf  # when the drain ends
        self._failure: BaseException | None = None
        self._warned: set[str] | None = set()  # warnings logged, or None once the team and roles are known

    @overload
    def role(self, name: str, /) -> Callable[[F], F]: ...
    @overload
    def role(self, function: F, /) -> F: ...
    def role(self, named: Any, /) -> Any:
        """Decorates the function that works a role: the one named, or else the one of its own name."""
        name = named if isinstance(named, str) else named.__name__

        def register(function: F) -> F:
            if name in self._functions:
                raise ValueError(f"role {name} already has a function")
            self._functions[name] = function
            return function

        return register if isinstance(named, str) else register(named)

    def stop(self) -> None:
        """Starts the drain, as SIGINT and SIGTERM do. A second call cuts it short."""
        self._deadline = time.monotonic() + (0 if self._stopping else self._drain)

    @property
    def _stopping(self) -> bool:
        return self._deadline < math.inf

    def run(self) -> None:
        """Works until stopped. It waits for a coordinator, and outlives its restarts."""
        if not self._functions:
            raise ValueError("the worker has no role; decorate a function with @worker.role")
        with on_signals(self.stop), background_loop() as loop:
            leasing = spawn(self._lease_all, loop)
            self._wait_idle(leasing, lambda: self._deadline)
            for attempt in self._unfinished():
                spawn(attempt.hand_back)
            last = time.monotonic() + RELEASE_TIMEOUT
            self._wait_idle(leasing, lambda: last)
            for attempt in self._unfinished():
                log.warning("cannot reach the coordinator; the lease of task %s will run out", attempt.task)
                attempt.ended.set()
        if self._failure:
            raise self._failure

    def _wait_idle(self, leasing: threading.Thread, deadline: Callable[[], float]) -> None:
        """Waits until no lease is held or requested, or until the deadline, which a second stop() brings forward."""
        while time.monotonic() < deadline() and (leasing.is_alive() or self._unfinished()):
            time.sleep(POLL_INTERVAL)

    def _unfinished(self) -> list[Attempt]:
        return [attempt for attempt in self._attempts.copy() if not attempt.ended.is_set()]

    def _lease_all(self, loop: asyncio.AbstractEventLoop) -> None:
        me = {"id": self._id, "team": self._team, "roles": list(self._functions), "slots": self._slots}
        free = threading.Semaphore(self._slots)
        failing = False
        while not self._stopping:
            try:
                if free.acquire(timeout=1):
                    self._lease(me, free, loop)
                else:
                    self._api.once("POST", "/agents", body=me)
                failing = False
            except Exception as error:
                if not isinstance(error, Error) or not (is_transient(error) or error.code in ("full", "internal")):
                    self._failure = error
                    self.stop()
                elif not failing:
                    log.warning("waiting for the coordinator: %s", error)
                failing = True
                time.sleep(RETRY_DELAY)
        with suppress(Error):  # it drops off the list of agents anyway
            self._api.once("POST", "/agents", body=me | {"slots": 0})

    def _lease(self, me: dict[str, Any], free: threading.Semaphore, loop: asyncio.AbstractEventLoop) -> None:
        """Leases a task into the slot that the caller acquired, or releases the slot if there is no task."""
        lease = None
        try:
            lease = self._api.once("POST", "/leases", query={"wait": 1}, body=me)
        finally:
            if not lease:
                free.release()
        if not lease:
            self._check_names()
            return
        attempt = Attempt(self._api, lease, loop)
        self._attempts.add(attempt)
        if self._stopping:
            attempt.hand_back()
            return

        def work() -> None:
            try:
                attempt.work(self._functions[lease["task"]["role"]])
            finally:
                attempt.ended.wait()
                self._attempts.discard(attempt)
                free.release()

        spawn(work)

    def _check_names(self) -> None:
        """Warns of a name that may be misspelt. It is no error, since the team's first run may be yet to come."""
        try:
            if self._warned is None or not (queues := self._api.once("GET", "/queues")["items"]):
                return
        except Error as error:
            if error.code != "forbidden":
                raise
            self._warned = None  # its token may not see the names of all teams
            return
        if roles := sorted(queue["role"] for queue in queues if queue["team"] == self._team):
            unknown = [name for name in self._functions if name not in roles]
            warnings = {f"team {self._team} has no role {name!r} so far; it has {', '.join(roles)}" for name in unknown}
        else:
            teams = ", ".join(sorted({queue["team"] for queue in queues}))
            warnings = {f"no run or board has team {self._team!r} so far, only {teams}"}
        for warning in sorted(warnings - self._warned):
            log.warning("waiting: %s", warning)
        self._warned = warnings or None

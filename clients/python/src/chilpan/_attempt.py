"""Keeps one lease while a function works, and reports how that ended."""

import asyncio
import inspect
import logging
import threading
from collections.abc import Awaitable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from ._api import API, PAUSE, new_key
from ._errors import Cannot, Error, passes
from ._job import Function, Job, entries_of
from ._records import Entry

log = logging.getLogger("chilpan")

Outcome = dict[str, Any]
RELEASE: Outcome = {"release": True}
MAX_REASON = 2000


class Attempt:
    def __init__(self, api: API, lease: dict[str, Any], loop: asyncio.AbstractEventLoop) -> None:
        self._api = api
        self._loop = loop
        self.task, self._token = lease["fence"]["task"], lease["fence"]["token"]
        self._lease = lease
        self._stopped = threading.Event()
        self._coroutine: Future[object] | None = None
        self._deciding = threading.Lock()
        self.ended = threading.Event()
        """Set once the lease is over, though a plain function may still be running."""

    def work(self, function: Function) -> None:
        """Returns when the function has."""
        threading.Thread(target=self._renew, daemon=True).start()
        try:
            outcome = self._call(function, self._job())
        except Error as error:  # in reading the job
            retryable = passes(error) or error.code == "lease_lost"
            outcome = RELEASE if retryable else {"error": error.message, "final": error.code == "invalid"}
        except BaseException as error:
            outcome = self._failure(error)
        self._end(outcome)

    def hand_back(self) -> None:
        """Gives the task up without using an attempt, unless its outcome is already decided."""
        self._end(RELEASE)

    def _job(self) -> Job:
        given = self._api.post(f"/leases/{self.task}/input", token=self._token)
        return Job(
            task=given["task"],
            entry=Entry(**given["entry"]),
            inputs=[Entry(**entry) for entry in given["inputs"]],
            view=given["view"],
            id=self.task,
            attempt=self._lease["task"]["attempts"],
            stopped=self._stopped,
        )

    def _call(self, function: Function, job: Job) -> Outcome:
        try:
            result: object = [] if job.stopped.is_set() else function(job)
            if inspect.isawaitable(result):
                self._coroutine = asyncio.run_coroutine_threadsafe(contained(result), self._loop)
                if job.stopped.is_set():
                    self._coroutine.cancel()
                result = self._coroutine.result()
            return {"entries": entries_of(result)}
        except Cannot as reason:
            return {"cannot": sendable(str(reason).strip() or "no reason was given")}
        except Exception as error:
            return self._failure(error)

    def _failure(self, error: BaseException) -> Outcome:
        if not self._stopped.is_set():
            log.warning("attempt at task %s failed", self.task, exc_info=error)
        return {"error": sendable(f"{type(error).__name__}: {error}".removesuffix(": "))}

    def _renew(self) -> None:
        """Asks often enough that work on a cancelled run stops soon."""
        while not self.ended.wait(min(self._lease["term"] / 1e9 / 3, 2)):
            try:
                self._api.once("POST", f"/leases/{self.task}/renew", body={"token": self._token})
            except Error as error:  # any other failure may be over before the term is
                if error.code == "lease_lost":
                    self._end(None)

    def _end(self, outcome: Outcome | None) -> None:
        """The first caller decides the outcome. None means that the lease is lost."""
        if not self._deciding.acquire(blocking=False):
            return
        try:
            if outcome is None or outcome is RELEASE:
                self._stopped.set()
                if self._coroutine:
                    self._coroutine.cancel()
            if outcome is None:
                log.warning("task %s dropped: its lease was lost, or its run stopped", self.task)
            else:
                self._report(outcome)
        finally:
            self.ended.set()

    def _report(self, outcome: Outcome) -> None:
        try:
            self._finish(outcome)
            log.info("task %s ended with %s", self.task, ", ".join(outcome))
        except Error as error:
            log.warning("the outcome of task %s was refused: %s", self.task, error)
            if error.code in ("invalid", "conflict", "not_found"):
                with suppress(Error):  # the lease will run out
                    self._finish({"error": sendable(f"the output was refused: {error.message}")})

    def _finish(self, outcome: Outcome) -> None:
        """Outlasts any outage, since the lease does and the work is paid for."""
        key = new_key()
        while True:
            try:
                self._api.once("POST", f"/leases/{self.task}/finish", body={"token": self._token} | outcome, key=key)
                return
            except Error as error:
                if not passes(error) and error.code != "full":
                    raise
            if self.ended.wait(PAUSE):
                return


async def contained(awaitable: Awaitable[object]) -> object:
    """Keeps one function's exit from stopping the loop that all of them share."""
    try:
        return await awaitable
    except SystemExit as error:
        raise RuntimeError(f"the function exited with {error.code}") from error


def sendable(reason: str) -> str:
    return reason[:MAX_REASON].encode(errors="backslashreplace").decode()

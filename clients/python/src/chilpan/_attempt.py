"""Renews a task's lease while its function runs, and reports the outcome."""

import asyncio
import inspect
import logging
import threading
from collections.abc import Awaitable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from ._api import API, RETRY_DELAY, new_idempotency_key
from ._errors import Cannot, Error, is_transient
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
        self._outcome_lock = threading.Lock()
        self.ended = threading.Event()
        """Set once the lease is over, though a plain function may still be running."""

    def work(self, function: Function) -> None:
        """Runs the function and reports its outcome. Blocks until the function returns."""
        threading.Thread(target=self._renew, daemon=True).start()
        try:
            outcome = self._call(function, self._job())
        except Error as error:  # fetching the job's input failed
            retryable = is_transient(error) or error.code == "lease_lost"
            outcome = RELEASE if retryable else {"error": error.message, "final": error.code == "invalid"}
        except BaseException as error:
            outcome = self._failure(error)
        self._end(outcome)

    def hand_back(self) -> None:
        """Gives the task up without using an attempt, unless its outcome is already decided."""
        self._end(RELEASE)

    def _job(self) -> Job:
        fields = self._api.post(f"/leases/{self.task}/input", token=self._token)
        return Job(
            task=fields["task"],
            entry=Entry(**fields["entry"]),
            inputs=[Entry(**entry) for entry in fields["inputs"]],
            view=fields["view"],
            id=self.task,
            attempt=self._lease["task"]["attempts"],
            stopped=self._stopped,
        )

    def _call(self, function: Function, job: Job) -> Outcome:
        try:
            result: object = [] if job.stopped.is_set() else function(job)
            if inspect.isawaitable(result):
                self._coroutine = asyncio.run_coroutine_threadsafe(catch_exit(result), self._loop)
                if job.stopped.is_set():
                    self._coroutine.cancel()
                result = self._coroutine.result()
            return {"entries": entries_of(result)}
        except Cannot as reason:
            return {"cannot": clean_reason(str(reason).strip() or "no reason was given")}
        except Exception as error:
            return self._failure(error)

    def _failure(self, error: BaseException) -> Outcome:
        if not self._stopped.is_set():
            log.warning("attempt at task %s failed", self.task, exc_info=error)
        return {"error": clean_reason(f"{type(error).__name__}: {error}".removesuffix(": "))}

    def _renew(self) -> None:
        """Renews at least every 2 seconds, since a refused renewal is how a worker learns of a cancelled run."""
        while not self.ended.wait(min(self._lease["term"] / 1e9 / 3, 2)):
            try:
                self._api.once("POST", f"/leases/{self.task}/renew", body={"token": self._token})
            except Error as error:  # other errors may clear before the lease expires
                if error.code == "lease_lost":
                    self._end(None)

    def _end(self, outcome: Outcome | None) -> None:
        """The first caller decides the outcome. None means that the lease is lost."""
        if not self._outcome_lock.acquire(blocking=False):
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
                    self._finish({"error": clean_reason(f"the output was refused: {error.message}")})

    def _finish(self, outcome: Outcome) -> None:
        """Retries with no time limit: a lease survives a coordinator's outage, and redoing the work costs money."""
        key = new_idempotency_key()
        while True:
            try:
                self._api.once("POST", f"/leases/{self.task}/finish", body={"token": self._token} | outcome, key=key)
                return
            except Error as error:
                if not is_transient(error) and error.code != "full":
                    raise
            if self.ended.wait(RETRY_DELAY):
                return


async def catch_exit(awaitable: Awaitable[object]) -> object:
    """Turns SystemExit into an error, so that one function cannot stop the shared event loop."""
    try:
        return await awaitable
    except SystemExit as error:
        raise RuntimeError(f"the function exited with {error.code}") from error


def clean_reason(reason: str) -> str:
    return reason[:MAX_REASON].encode(errors="backslashreplace").decode()

"""Requests to the HTTP API, repeated while the coordinator is away."""

import json
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx
from httpx_sse import EventSource, ServerSentEvent

from ._address import Address
from ._errors import Error, passes

# Longer than the server waits for a coordinator, and than an event stream stays silent.
TIMEOUT = httpx.Timeout(45, connect=5)
PAUSE = 0.25


class API:
    def __init__(self, address: Address, patience: float) -> None:
        self._address = address
        self._patience = patience
        self._http = httpx.Client(
            timeout=TIMEOUT,
            limits=httpx.Limits(max_connections=None),  # a renewal must not queue behind streams
            mounts={f"all://{host}": None for host in ("localhost", "127.0.0.1", "[::1]")},  # never by proxy
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Any:
        return self._repeat("GET", path, query=query)

    def post(self, path: str, **body: Any) -> Any:
        return self._repeat("POST", path, body=body, key=new_key())

    def _repeat(self, method: str, path: str, **request: Any) -> Any:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                return self.once(method, path, **request)
            except Error as error:
                if not passes(error) or time.monotonic() >= deadline:
                    raise
            time.sleep(PAUSE)

    def once(self, method: str, path: str, **request: Any) -> Any:
        """Makes one try, and returns the answer's JSON if it has any."""
        with self._open(method, path, **request) as response:
            return response.json() if response.read() else None

    def events(self, **query: Any) -> Iterator[ServerSentEvent]:
        """Yields the events of one connection."""
        with self._open("GET", "/events", query=query) as response:
            for event in EventSource(response).iter_sse():
                if event.event == "failure":
                    raise Error(**event.json()["error"])
                yield event

    @contextmanager
    def _open(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] = {},
        body: Mapping[str, Any] | None = None,
        key: str = "",
    ) -> Iterator[httpx.Response]:
        content = None if body is None else encode(body)
        url, token = self._address.find()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", "Idempotency-Key": key}
        try:
            with self._http.stream(
                method, f"{url}/api/v1{path}", params=given(query), content=content, headers=headers
            ) as response:
                if not response.is_success:
                    raise refusal(response)
                yield response
        except httpx.TransportError as error:
            raise Error("unavailable", f"no answer from {url}: {error}") from error


def new_key() -> str:
    """A write that is sent again with the same key lands once."""
    return uuid.uuid4().hex


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def encode(body: Mapping[str, Any]) -> bytes:
    try:
        return json.dumps(given(body), ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise Error("invalid", f"cannot be sent as JSON: {error}") from None


def refusal(response: httpx.Response) -> Error:
    try:
        error = json.loads(response.read())["error"]
        return Error(error["code"], error["message"])
    except (ValueError, KeyError, TypeError):  # a proxy's own answer, or another kind of server's
        code = "unavailable" if response.is_server_error else "invalid"
        return Error(code, f"{response.url.netloc.decode()} answered {response.status_code}, not as Chilpan does")

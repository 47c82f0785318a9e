"""Requests to the HTTP API, retried while the coordinator is unavailable."""

import json
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import httpx
from httpx_sse import EventSource, ServerSentEvent

from ._address import Address
from ._errors import Error, is_transient

# The read timeout must exceed both the server's own wait for a coordinator and the longest gap in an event stream.
TIMEOUT = httpx.Timeout(45, connect=5)
# A task's input takes as long as its gather is large. The server itself gives up on a coordinator that is silent.
INPUT_TIMEOUT = httpx.Timeout(45, connect=5, read=3600)
RETRY_DELAY = 0.25


class API:
    def __init__(self, address: Address, patience: float) -> None:
        self._address = address
        self._patience = patience
        self._http = httpx.Client(
            timeout=TIMEOUT,
            limits=httpx.Limits(max_connections=None),  # a lease renewal must not queue behind event streams
            mounts={f"all://{host}": None for host in ("localhost", "127.0.0.1", "[::1]")},  # no proxy for these
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Any:
        return self._request("GET", path, query=query)

    def items(self, path: str, **query: Any) -> Iterator[Any]:
        """Yields the items of a list, and asks for each page when it is needed."""
        cursor = ""
        while cursor is not None:
            page = self.get(path, cursor=cursor or None, **query)
            yield from page["items"]
            cursor = page.get("next")

    def post(self, path: str, **body: Any) -> Any:
        return self._request("POST", path, body=body, key=new_idempotency_key())

    def delete(self, path: str) -> Any:
        return self._request("DELETE", path)

    def _request(self, method: str, path: str, **request: Any) -> Any:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                return self.once(method, path, **request)
            except Error as error:
                if not is_transient(error) or time.monotonic() >= deadline:
                    raise
            time.sleep(RETRY_DELAY)

    def once(self, method: str, path: str, **request: Any) -> Any:
        """Sends a request without retrying, and returns the response's JSON if it has any."""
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
        timeout = INPUT_TIMEOUT if path.endswith("/input") else TIMEOUT
        try:
            with self._http.stream(
                method,
                f"{url}/api/v1{path}",
                params=without_none(query),
                content=content,
                headers=headers,
                timeout=timeout,
            ) as response:
                if not response.is_success:
                    raise error_of(response)
                yield response
        except httpx.TransportError as error:
            raise Error("unavailable", f"no answer from {url}: {error}") from error


def path(*parts: str) -> str:
    return "".join("/" + quote(part, safe="") for part in parts)


def new_idempotency_key() -> str:
    """The server applies a write only once, however often it is sent with the same key."""
    return uuid.uuid4().hex


def without_none(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def encode(body: Mapping[str, Any]) -> bytes:
    try:
        return json.dumps(without_none(body), ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise Error("invalid", f"cannot be sent as JSON: {error}") from None


def error_of(response: httpx.Response) -> Error:
    try:
        error = json.loads(response.read())["error"]
        return Error(error["code"], error["message"])
    except (ValueError, KeyError, TypeError):  # the response is from a proxy, or some other server
        code = "unavailable" if response.is_server_error else "invalid"
        return Error(code, f"{response.url.netloc.decode()} answered {response.status_code}, not as Chilpan does")

class Error(Exception):
    """A request failed. Branch on `code`, which is stable; `message` is for people.

    The codes are those of the HTTP API: invalid, unauthorized, forbidden, not_found,
    conflict, lease_lost, busy, internal, unavailable, locked and full.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"


class Cannot(Exception):
    """Raised by a role's function, with the reason, to escalate its task to a person."""


def is_transient(error: Error) -> bool:
    """Whether the same request may succeed in a moment."""
    return error.code in ("unavailable", "locked", "busy")

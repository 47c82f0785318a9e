"""Finds the HTTP server."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from ._errors import Error


@dataclass(frozen=True)
class Address:
    """A server's URL, or else the folder in which the server writes its URL and token."""

    url: str
    folder: Path
    token: str = field(repr=False)

    @classmethod
    def choose(cls, url: str | None, token: str | None, folder: str | os.PathLike[str] | None) -> "Address":
        """Fills in from the environment what the caller left out."""
        if not url and not folder:
            url = os.environ.get("CHILPAN_URL")
        token = (token or os.environ.get("CHILPAN_TOKEN", "")).strip()
        if url and not url.startswith(("http://", "https://")):
            raise Error("invalid", "the server's URL must start with http:// or https://")
        if url and not token:  # never send the local folder's token to another server
            raise Error("unauthorized", "a server's URL needs its token too; set CHILPAN_TOKEN")
        return cls(url or "", Path(folder or os.environ.get("CHILPAN_DIR") or ".chilpan").absolute(), token)

    def find(self) -> tuple[str, str]:
        """Returns the URL and the token as they are now: a server may restart on another port."""
        try:
            url = self.url or json.loads((self.folder / "http.json").read_bytes())["url"]
            return url.rstrip("/"), self.token or (self.folder / "token").read_text().strip()
        except (FileNotFoundError, json.JSONDecodeError):
            advice = "start one with: coordinator serve --http :7420"
            raise Error("unavailable", f"no HTTP server in {self.folder}; {advice}") from None

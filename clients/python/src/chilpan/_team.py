"""Turns a `team` argument into request fields.

The HTTP API accepts no team file, because such a file could read the server's environment.
"""

import json
import os
import subprocess
from collections.abc import Mapping
from typing import Any

from ._errors import Error

Team = str | os.PathLike[str] | Mapping[str, Any]


def team_fields(team: Team) -> dict[str, Any]:
    if isinstance(team, Mapping):
        return {"rules": dict(team)}
    if isinstance(team, str) and not {".", "/", os.sep} & set(team):
        return {"team": team}
    return {"rules": rules_of(os.fspath(team))}


def rules_of(file: str) -> Any:
    """Converts a team file to rules with the local coordinator program, as `coordinator run` would."""
    try:
        done = subprocess.run(["coordinator", "check", "--rules", "--", file], capture_output=True)
    except OSError as error:
        raise Error("invalid", f"reading {file} needs the program coordinator on the PATH: {error}") from None
    if done.returncode:
        raise Error("invalid", done.stderr.decode(errors="replace").strip())
    return json.loads(done.stdout)

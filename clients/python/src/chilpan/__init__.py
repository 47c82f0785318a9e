"""A client of the Chilpan blackboard, and Python functions as roles of a team."""

from ._client import Client
from ._errors import Cannot, Error
from ._job import Job, Output
from ._records import Change, Entry, Hit, Placement, Run, Usage, View
from ._worker import Worker

__all__ = [
    "Cannot",
    "Change",
    "Client",
    "Entry",
    "Error",
    "Hit",
    "Job",
    "Output",
    "Placement",
    "Run",
    "Usage",
    "View",
    "Worker",
]

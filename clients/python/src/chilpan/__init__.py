"""A client of the Chilpan blackboard, and Python functions as roles of a team."""

from ._client import Client, Limits
from ._errors import Cannot, Error
from ._job import Job, Output
from ._records import Ask, Change, Entry, Hit, Placement, Run, Source, Task, Usage, View
from ._worker import Worker

__all__ = [
    "Ask",
    "Cannot",
    "Change",
    "Client",
    "Entry",
    "Error",
    "Hit",
    "Job",
    "Limits",
    "Output",
    "Placement",
    "Run",
    "Source",
    "Task",
    "Usage",
    "View",
    "Worker",
]

"""A client of the Chilpan blackboard, and Python functions as roles of a team."""

from ._client import Client, Limits
from ._errors import Cannot, Error
from ._job import Job, Output
from ._operations import Cap, Erased, Spending, Timer, Token
from ._records import (
    Ask,
    Change,
    Comparison,
    Entry,
    Hit,
    OutputChange,
    Placement,
    Run,
    Source,
    Stale,
    Task,
    Usage,
    View,
)
from ._worker import Worker

__all__ = [
    "Ask",
    "Cannot",
    "Cap",
    "Change",
    "Client",
    "Comparison",
    "Entry",
    "Erased",
    "Error",
    "Hit",
    "Job",
    "Limits",
    "Output",
    "OutputChange",
    "Placement",
    "Run",
    "Source",
    "Spending",
    "Stale",
    "Task",
    "Timer",
    "Token",
    "Usage",
    "View",
    "Worker",
]

"""Keeping, in an export, what its layout has no place for.

A writer reads its own record back, and stores the fields that came out otherwise under one extra key, which the
layout's own tools ignore. Our reader puts them back, unless the record has been edited since.
"""

import hashlib
import json
from collections.abc import Callable
from typing import Any, NamedTuple

from coffe_core.messages import warn
from coffe_core.model.tasks import Task

KEY = "coffe_toolkit"
VERSION = 3

Reader = Callable[[dict[str, Any]], Task]


class Outgoing(NamedTuple):
    task: Task
    runnable: Task
    """The same with what the layout cannot leave open: expected outputs, and the inputs of generators."""


def differences(task: Task, other: Task) -> dict[str, Any]:
    """The stored form of each field of `task` that `other` does not share."""
    mine, theirs = json.loads(task.model_dump_json()), json.loads(other.model_dump_json())
    return {name: field for name, field in mine.items() if json.dumps(field) != json.dumps(theirs[name])}


def extras_for(task: Task, record: dict[str, Any], read: Reader, always: bool = False) -> dict[str, Any]:
    """`{KEY: ...}`, or unless `always`, nothing if the record says it all."""
    fields = differences(task, read(json.loads(json.dumps(record))))
    return {KEY: {"version": VERSION, "record": _checksum(record), "fields": fields}} if fields or always else {}


def restored(record: dict[str, Any], extras: dict[str, Any] | None, read: Reader) -> Task:
    """`record` must be as `extras_for` was given it."""
    task = read(record)
    if extras is None:
        return task
    if extras["version"] > VERSION:
        raise ValueError(f"{KEY} has version {extras['version']}; we read up to {VERSION}. Upgrade coffe-toolkit")
    if extras["record"] != _checksum(record):
        lost = ", ".join(extras["fields"])
        warn(f"{task.id} was edited after its export, so we read it as it stands, without the export's own {lost}.")
        return task
    return task.replace(**extras["fields"])


def _checksum(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()[:16]

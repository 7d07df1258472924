"""From what a run left behind to its outcome. The solution could have written any of it, so parse with care."""

import os
import re
import signal
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from coffe_core.jobs import Job, Outcome, Verdict
from coffe_core.values import Value

KILLED = "the run, or the worker above it, was killed"
CALL_TOO_SLOW = "it used more CPU time than allowed"
_NOT_STARTED = "the run could not be set up"
_UNREAD = "the counter's reading failed or was zero"
_OUT_OF_TIME = (Verdict.TIMEOUT, "its process used more CPU time than allowed")
_STOPS = {
    "memory": (Verdict.MEMORY_LIMIT, "its processes used more memory than allowed"),
    "output": (Verdict.OUTPUT_LIMIT, "it wrote more than allowed"),
    "wall": (Verdict.TIMEOUT, "it slept or blocked beyond the wall-clock limit"),
    "cpu": _OUT_OF_TIME,
    "zygote": (Verdict.RUNTIME_ERROR, KILLED),
}
_SIGNALS = {
    signal.SIGPROF: (Verdict.TIMEOUT, CALL_TOO_SLOW),
    signal.SIGXCPU: _OUT_OF_TIME,
    signal.SIGXFSZ: _STOPS["output"],
    signal.SIGKILL: _STOPS["zygote"],
}
_OVER_THE_CAP = (Verdict.TIMEOUT, "it reached the cap on cost")
_REPORT_LINE = re.compile(rb"(value|error|fault) (-?[\d.]{1,20}) ")
_LEDGER_LINE = re.compile(rb"^([a-z]+)(?: (\d{1,20}))?$", re.MULTILINE)


@dataclass(frozen=True)
class Remains:
    ending: dict[str, Any]
    stdout: bytes = b""
    stderr: bytes = b""
    report: bytes = b""
    ledger: bytes = b""


def interpret(job: Job, remains: Remains, cap: int) -> Outcome:
    ending = remains.ending
    if "syntax_error" in ending:
        return Outcome(Verdict.SYNTAX_ERROR, error=ending["syntax_error"])
    outputs, seconds, raised = _read_report(remains.report)
    ledger = _read_ledger(remains.ledger)
    failure = _OVER_THE_CAP if ledger["limit"] else _failure(remains, raised)
    if job.entry_point is None:
        outputs = [] if failure else [Value.of(remains.stdout.decode(errors="replace"))]
        seconds = [] if failure else [ending["cpu_seconds"]]
    elif not failure and len(outputs) != len(job.inputs):
        failure = Verdict.RUNTIME_ERROR, "the process ended before the function returned"
    verdict, error = failure or (Verdict.PASS, "")
    finished = len(job.inputs) - bool(failure)
    outcome = Outcome(
        verdict, tuple(outputs[:finished]), error, tuple(seconds[:finished]), ending.get("peak_memory", 0)
    )
    return _with_cost(outcome, job, ledger, cap) if job.counted and outcome.ok else outcome


def is_doubtful(outcome: Outcome) -> bool:
    """Whether the machine may be to blame. The executor believes such an outcome only when it happens again."""
    return outcome.error.startswith((KILLED, _NOT_STARTED, _UNREAD))


def _failure(remains: Remains, raised: str | None) -> tuple[Verdict, str] | None:
    if "stopped" in remains.ending:
        return _STOPS[remains.ending["stopped"]]
    status = os.waitstatus_to_exitcode(remains.ending["status"])
    if status == 0:
        return None
    if raised:
        return Verdict.MEMORY_LIMIT if raised.startswith("MemoryError") else Verdict.RUNTIME_ERROR, raised
    if -status in _SIGNALS:
        return _SIGNALS[signal.Signals(-status)]
    cause = f"exit status {status}" if status > 0 else f"signal {-status} ({signal.strsignal(-status)})"
    last_line = remains.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return Verdict.RUNTIME_ERROR, f"{cause}: {last_line}" if last_line else cause


def _read_report(report: bytes) -> tuple[list[Value], list[float], str | None]:
    """Its lines are `KIND SECONDS VALUE`. A value may be many megabytes long, so it is copied only once."""
    outputs, seconds, raised = [], [], None
    view, start = memoryview(report), 0
    while (line := _REPORT_LINE.match(report, start)) and (end := report.find(b"\n", start)) >= 0:
        (kind, duration), text, start = line.groups(), str(view[line.end() : end], "ascii", "replace"), end + 1
        try:
            if kind != b"value":
                raised = str(Value(text).get()).encode(errors="replace").decode()
                raised = f"{_NOT_STARTED}: {raised}" if kind == b"fault" else raised
            else:
                seconds.append(float(duration))
                outputs.append(Value(text))
        except ValueError:
            break
    return outputs, seconds, raised


def _read_ledger(text: bytes) -> dict[str, list[int]]:
    ledger: dict[str, list[int]] = defaultdict(list)
    for kind, number in _LEDGER_LINE.findall(text):
        ledger[kind.decode()].append(int(number or 0))
    return ledger


def _with_cost(outcome: Outcome, job: Job, ledger: dict[str, list[int]], cap: int) -> Outcome:
    marks = ledger["mark"]
    if ledger["exec"]:
        return replace(outcome, error="it started another program, whose cost cannot be counted")
    if len(ledger["fork"]) != len(ledger["child"]):
        return replace(outcome, error="it left a child process unfinished, whose cost cannot be counted")
    if ledger["thread"]:
        return replace(outcome, error="it started a thread or a process, which cirron cannot count")
    if ledger["unread"]:
        return replace(outcome, error=_UNREAD)
    if len(marks) != (4 if job.entry_point else 2) or marks != sorted(marks):
        return replace(outcome, error="it got round the counter's readings")
    cost = marks[-1] - marks[-2] + sum(ledger["child"])
    if cost == 0:
        return replace(outcome, error=_UNREAD)
    setup_cost = marks[1] - marks[0] if job.entry_point else None
    # The counter looks at its limit only now and then. This makes the verdict exact.
    if max(cost, setup_cost or 0) > cap:
        return Outcome(_OVER_THE_CAP[0], error=_OVER_THE_CAP[1], peak_memory=outcome.peak_memory)
    return replace(outcome, cost=cost, setup_cost=setup_cost)

"""From what a run left behind to its outcome. The solution could have written any of it, so parse with care."""

import os
import re
import signal
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from coffe_core.execution.jobs import BY_THE_CLOCK, Cause, Job, Outcome, Verdict
from coffe_core.model.values import Value

_VERDICTS = {
    Cause.SYNTAX: Verdict.SYNTAX_ERROR,
    Cause.MEMORY: Verdict.MEMORY_LIMIT,
    Cause.OUTPUT: Verdict.OUTPUT_LIMIT,
    **dict.fromkeys((*BY_THE_CLOCK, Cause.CAP), Verdict.TIMEOUT),
}
_ERRORS = {
    Cause.MEMORY: "its processes used more memory than allowed",
    Cause.OUTPUT: "it wrote more than allowed",
    Cause.CALL_TIME: "it used more CPU time than allowed",
    Cause.PROCESS_TIME: "its process used more CPU time than allowed",
    Cause.WALL_TIME: "it slept or blocked beyond the wall-clock limit",
    Cause.CAP: "it reached the cap on cost",
    Cause.KILLED: "the run, or the worker above it, was killed",
    Cause.UNREAD: "the counter's reading failed or was zero",
}
_SIGNALS: dict[int, Cause] = {
    signal.SIGPROF: Cause.CALL_TIME,
    signal.SIGXCPU: Cause.PROCESS_TIME,
    signal.SIGXFSZ: Cause.OUTPUT,
    signal.SIGKILL: Cause.KILLED,
}
_REPORT_LINE = re.compile(rb"(value|error) (-?[\d.]{1,20}) ")
_LEDGER_LINE = re.compile(rb"^([a-z]+)(?: (\d{1,20}))?$", re.MULTILINE)


@dataclass(frozen=True)
class RawResult:
    ending: dict[str, Any]
    stdout: bytes = b""
    stderr: bytes = b""
    report: bytes = b""
    ledger: bytes = b""


def failed(cause: Cause, error: str = "", missing_module: str = "") -> Outcome:
    verdict = _VERDICTS.get(cause, Verdict.RUNTIME_ERROR)
    return Outcome(verdict, error=error or _ERRORS.get(cause, ""), cause=cause, missing_module=missing_module)


def interpret(job: Job, raw: RawResult, cap: int) -> Outcome:
    ending = raw.ending
    if "syntax_error" in ending:
        return failed(Cause.SYNTAX, ending["syntax_error"])
    outputs, seconds, raised = _read_report(raw.report)
    ledger = _read_ledger(raw.ledger)
    failure = failed(Cause.CAP) if ledger["limit"] else _failure(raw, raised)
    if job.entry_point is None:
        outputs = [] if failure else [Value.of(raw.stdout.decode(errors="replace"))]
        seconds = [] if failure else [ending["cpu_seconds"]]
    elif not failure and len(outputs) != len(job.inputs):
        failure = failed(Cause.EXIT, "the process ended before the function returned")
    finished = len(job.inputs) - 1 if failure else len(job.inputs)
    outcome = replace(
        failure or Outcome(Verdict.PASS),
        outputs=tuple(outputs[:finished]),
        seconds=tuple(seconds[:finished]),
        peak_memory=ending.get("peak_memory", 0),
    )
    return _with_cost(outcome, job, ledger, cap) if job.counted and outcome.ok else outcome


def _failure(raw: RawResult, raised: Outcome | None) -> Outcome | None:
    if "stopped" in raw.ending:
        return failed(Cause(raw.ending["stopped"]))
    status = os.waitstatus_to_exitcode(raw.ending["status"])
    if status == 0:
        return None
    if raised:
        return raised
    if -status in _SIGNALS:
        return failed(_SIGNALS[-status])
    ending = f"exit status {status}" if status > 0 else f"signal {-status} ({signal.strsignal(-status)})"
    last_line = raw.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return failed(Cause.EXIT, f"{ending}: {last_line}" if last_line else ending)


def _read_report(report: bytes) -> tuple[list[Value], list[float], Outcome | None]:
    """Its lines are `KIND SECONDS VALUE`. A value may be many megabytes long, so it is copied only once."""
    outputs, seconds, raised = [], [], None
    view, start = memoryview(report), 0
    while (line := _REPORT_LINE.match(report, start)) and (end := report.find(b"\n", start)) >= 0:
        (kind, duration), text, start = line.groups(), str(view[line.end() : end], "ascii", "replace"), end + 1
        try:
            if kind == b"value":
                seconds.append(float(duration))
                outputs.append(Value(text))
            else:
                cause, error, module = (str(part).encode(errors="replace").decode() for part in Value(text).get())
                raised = failed(Cause(cause), error, module)
        except (ValueError, TypeError):
            break
    return outputs, seconds, raised


def _read_ledger(text: bytes) -> dict[str, list[int]]:
    ledger: dict[str, list[int]] = defaultdict(list)
    for kind, number in _LEDGER_LINE.findall(text):
        ledger[kind.decode()].append(int(number or 0))
    return ledger


def _with_cost(outcome: Outcome, job: Job, ledger: dict[str, list[int]], cap: int) -> Outcome:
    marks = ledger["mark"]
    unread = replace(outcome, cause=Cause.UNREAD, error=_ERRORS[Cause.UNREAD])
    if obstacle := _obstacle(ledger):
        return replace(outcome, cause=Cause.UNCOUNTABLE, error=obstacle)
    if ledger["unread"]:
        return unread
    if len(marks) not in ((3, 5) if job.entry_point else (2,)) or marks != sorted(marks):
        return replace(outcome, cause=Cause.UNCOUNTABLE, error="it got round the counter's readings")
    cost = marks[-1] - marks[0] + sum(ledger["child"])
    if cost == 0:
        return unread
    setup_cost = marks[1] - marks[0] if job.entry_point else None
    # The counter looks at its limit only now and then. This makes the verdict exact.
    if cost > cap:
        return replace(failed(Cause.CAP), peak_memory=outcome.peak_memory)
    return replace(outcome, cost=cost, setup_cost=setup_cost)


def _obstacle(ledger: dict[str, list[int]]) -> str | None:
    if ledger["exec"]:
        return "it started another program, whose cost cannot be counted"
    if len(ledger["fork"]) != len(ledger["child"]):
        return "it left a child process unfinished, whose cost cannot be counted"
    if ledger["thread"]:
        return "it started a thread or a process, which cirron cannot count"
    return None

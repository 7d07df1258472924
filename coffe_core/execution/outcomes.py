"""From what a run left behind to its outcome. The solution could have written any of it, so parse with care."""

import os
import re
import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from coffe_core.errors import TaskError
from coffe_core.execution.counters.base import Counter
from coffe_core.execution.jobs import BY_THE_CLOCK, DOUBTFUL, Cause, Job, Outcome, Verdict
from coffe_core.execution.ledgers import Ledger, NoCost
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
}
_SIGNALS: dict[int, Cause] = {
    signal.SIGPROF: Cause.CALL_TIME,
    signal.SIGXCPU: Cause.PROCESS_TIME,
    signal.SIGXFSZ: Cause.OUTPUT,
    signal.SIGKILL: Cause.KILLED,
}
_REPORT_LINE = re.compile(rb"(value|error) (-?[\d.]{1,20}) ")
_IN_ANY_ORDER = re.compile(r'\{"(?:set|frozenset|int)":')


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


def interpret(job: Job, runs: Sequence[RawResult], counter: Counter) -> Outcome:
    """Only a program has several runs, and only the last of them can have failed."""
    if job.build:
        return _of_a_build(job, runs[0])
    *earlier, last = (_of_one_run(job, raw, counter) for raw in runs)
    return replace(
        last,
        outputs=tuple(output for each in (*earlier, last) for output in each.outputs),
        seconds=tuple(seconds for each in (*earlier, last) for seconds in each.seconds),
        process_seconds=max(each.process_seconds for each in (*earlier, last)),
        peak_memory=max(each.peak_memory for each in (*earlier, last)),
    )


def _of_a_build(job: Job, raw: RawResult) -> Outcome:
    failure, message = _failure(job, raw, _read_report(raw.report)[2]), raw.stderr.decode(errors="replace").strip()
    if failure is None:
        return Outcome(Verdict.PASS, executable=raw.stdout)
    if failure.cause in DOUBTFUL or "Killed signal" in message:  # The driver's words when the kernel lacks memory.
        return failure if failure.cause in DOUBTFUL else failed(Cause.KILLED)
    if failure.cause is Cause.EXIT:
        return failed(Cause.SYNTAX, message or failure.error)
    return replace(failure, verdict=Verdict.SYNTAX_ERROR, error=f"the compiler was stopped: {failure.error}")


def _of_one_run(job: Job, raw: RawResult, counter: Counter) -> Outcome:
    ending, ledger = raw.ending, Ledger(raw.ledger)
    outputs, seconds, raised = _read_report(raw.report)
    failure = failed(Cause.CAP) if job.counted and ledger.reached_the_cap else _failure(job, raw, raised)
    if job.entry_point is None:
        outputs = [] if failure else [Value.of(raw.stdout.decode(errors="replace"))]
        seconds = [] if failure else [ending["cpu_seconds"]]
    elif not failure and len(outputs) != len(job.inputs):
        failure = failed(Cause.EXIT, "the process ended before the function returned")
    elif job.counted:
        outputs = [_as_the_codec_has_it(output) if job.keep_output else Value.of(None) for output in outputs]
    finished = len(job.inputs) - 1 if failure else len(job.inputs)
    outcome = replace(
        failure or Outcome(Verdict.PASS),
        outputs=tuple(outputs[:finished]),
        seconds=tuple(seconds[:finished]),
        process_seconds=max(ending.get("cpu_seconds", 0), ending.get("idle_seconds", 0)),
        peak_memory=ending.get("peak_memory", 0),
    )
    if not (job.counted and outcome.ok):
        return outcome
    try:
        cost = ledger.cost(counter, ending["user_seconds"], len(raw.report))
    except NoCost as refusal:
        return replace(outcome, cause=refusal.cause, error=refusal.reason)
    # The counter looks at its limit only now and then. This makes the verdict exact.
    if cost > counter.cap(job.limits):
        return replace(failed(Cause.CAP), peak_memory=outcome.peak_memory)
    return replace(outcome, cost=cost, setup_cost=ledger.setup_cost if job.entry_point else None)


def _as_the_codec_has_it(output: Value) -> Value:
    """Equal values must have equal text. `icount_answer.c` leaves that to us for sets and long integers."""
    try:
        return Value.of(output.get()) if _IN_ANY_ORDER.search(output.encoded) else output
    except (ValueError, TaskError):
        return output


def _failure(job: Job, raw: RawResult, raised: Outcome | None) -> Outcome | None:
    if "stopped" in raw.ending:
        return failed(Cause(raw.ending["stopped"]))
    status = os.waitstatus_to_exitcode(raw.ending["status"])
    if status == job.success_status:
        return None
    if raised:
        return raised
    if -status in _SIGNALS:
        return failed(_SIGNALS[-status])
    ending = f"exit status {status}" if status >= 0 else f"signal {-status} ({signal.strsignal(-status)})"
    last_line = raw.stderr.decode(errors="replace").strip().rpartition("\n")[2].strip()
    if (sign := job.language.row.out_of_memory) and sign in last_line:
        return failed(Cause.MEMORY)
    failure = failed(Cause.EXIT, f"{ending}: {last_line}" if last_line else ending)
    return replace(failure, exit_status=status if status >= 0 else None)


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

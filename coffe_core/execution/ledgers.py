"""From a counted run's ledger to its cost. `worker/meters.py` and `counters/icount.c` list the lines."""

import re
from collections import defaultdict

from coffe_core.execution.counters.base import Counter
from coffe_core.execution.jobs import Cause

UNREAD = "the counter's reading failed or was zero"
_LINE = re.compile(rb"^([a-z]+)(?: (\d{1,20}))?$", re.MULTILINE)
_GOT_ROUND = "it got round the counter's readings"
# All four are several times what an honest run takes.
_FREE_INSTRUCTIONS, _FREE_INSTRUCTIONS_A_BYTE = 10**6, 1000
_SPARE_SECONDS, _SECONDS_A_TRANSLATION = 0.25, 0.002


class NoCost(Exception):
    def __init__(self, cause: Cause, reason: str) -> None:
        self.cause, self.reason = cause, reason


class Ledger:
    def __init__(self, text: bytes) -> None:
        self._lines: dict[str, list[int]] = defaultdict(list)
        for kind, number in _LINE.findall(text):
            self._lines[kind.decode()].append(int(number or 0))

    @property
    def reached_the_cap(self) -> bool:
        return bool(self._lines["limit"])

    @property
    def setup_cost(self) -> int:
        return self._lines["lap"][0] - self._lines["start"][0] if self._lines["lap"] else 0

    def cost(self, counter: Counter, user_seconds: float, answer_bytes: int) -> int:
        """`user_seconds` is the kernel's word on the whole run. Raises NoCost."""
        lines = self._lines
        self._require_whole()
        (start,), end, children = lines["start"], (lines["end"] or lines["stop"])[0], sum(lines["child"])
        stop, handing_in = (lines["stop"] or [end])[0], _FREE_INSTRUCTIONS + _FREE_INSTRUCTIONS_A_BYTE * answer_bytes
        if end - stop > handing_in:  # Something besides our library was at work, such as a thread in native code.
            stop = end
        if stop + children == start:
            raise NoCost(Cause.UNREAD, UNREAD)
        # Native code shares the counter's memory, and could lower the count. It cannot lower the kernel's clock.
        seconds = user_seconds - lines["used"][0] / 1e6
        work = end - start + children + (0 if lines["end"] else handing_in)
        if seconds > _SPARE_SECONDS + _SECONDS_A_TRANSLATION * sum(lines["translated"]) + work / counter.least_speed:
            raise NoCost(Cause.UNREAD, "it used more CPU time than its count can account for")
        return stop - start + children

    def _require_whole(self) -> None:
        lines = self._lines
        if lines["exec"]:
            raise NoCost(Cause.UNCOUNTABLE, "it started another program, whose cost cannot be counted")
        if len(lines["fork"]) != len(lines["child"]):
            raise NoCost(Cause.UNCOUNTABLE, "it left a child process unfinished, whose cost cannot be counted")
        if lines["thread"]:
            raise NoCost(Cause.UNCOUNTABLE, "it started a thread or a process, which cirron cannot count")
        if lines["unread"]:
            raise NoCost(Cause.UNREAD, UNREAD)
        readings = [*lines["start"], *lines["lap"], *lines["stop"], *lines["end"]]
        is_repeated = any(len(lines[kind]) > 1 for kind in ("used", "start", "lap", "stop", "end"))
        has_both_ends = lines["used"] and lines["start"] and (lines["stop"] or lines["end"])
        if lines["refused"] or is_repeated or not has_both_ends or readings != sorted(readings):
            raise NoCost(Cause.UNCOUNTABLE, _GOT_ROUND)

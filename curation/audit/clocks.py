"""Varying the clock: years ahead and back, awkward days, a second that ticks, and the time zone."""

import calendar
import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import count

from coffe_core.model.tasks import Kind
from curation.audit.findings import Finding, listed
from curation.audit.subjects import Failures, Subject, prelude

_YEARS_AHEAD = (1, 3, 10, 30)
_YEARS_BACK = (*range(1, 13), 16, 20, 30)
_READINGS_BEFORE_A_TICK = (1, 2, 3, 4)
# In POSIX form, which needs no database. At any hour, one of the first two has another date than UTC.
_ZONES = {"UTC+14": "<+14>-14", "UTC-12": "<-12>12", "New York": "EST5EDT,M3.2.0,M11.1.0"}
_MAY_READ_THE_CLOCK = re.compile(r"time|date(?<!update)(?<!validate)(?<!candidate)|today|now\b|calendar", re.IGNORECASE)
_READS_THE_CLOCK = re.compile(r"import .*time|from \w*time import|(?:time|time_ns|now|today)\(")


def check_clock(subject: Subject) -> Iterator[Finding]:
    """Code that never speaks of time gets one run, far ahead, in case it reads the clock through a library."""
    if not _MAY_READ_THE_CLOCK.search(subject.source):
        yield from _bombs_ahead(subject, _YEARS_AHEAD[-1:], {})
        return
    yield from _bombs_gone_off(subject)
    blamed: dict[str, str] = {}
    yield from _bombs_ahead(subject, _YEARS_AHEAD, blamed)
    yield from _awkward_days(subject, blamed)
    # Many statements' solutions speak of times and read no clock, and a program is run once for each of its tests.
    if subject.task.kind is Kind.CLASS or _READS_THE_CLOCK.search(subject.source):
        yield from _ticking(subject)


def check_time_zone(subject: Subject) -> Iterator[Finding]:
    zones = list(_ZONES.items())
    for name, zone in zones if _MAY_READ_THE_CLOCK.search(subject.source) else zones[:1]:
        result = subject.run(prelude=prelude("live_in", zone))
        if broken := subject.broken_by(result):
            yield subject.finding("host_dependent", "time_zone", f"fails in the time zone {name}: {listed(broken)}")
            return
    for hours in range(-11, 14) if subject.unexplained and _MAY_READ_THE_CLOCK.search(subject.source) else ():
        if mended := subject.mended_by(subject.run(prelude=prelude("live_in", f"<{hours:+03}>{-hours}"))):
            subject.explain(mended)
            evidence = f"fails in UTC, but passes in the time zone UTC{hours:+}: {listed(mended)}"
            yield subject.finding("host_dependent", "time_zone", evidence)
            return


def _on(subject: Subject, day: date, at: time = time(12)) -> Failures:
    return subject.run(prelude=prelude("start_clock_at", datetime.combine(day, at, UTC).timestamp()))


def _years_from(day: date, years: int) -> date:
    return day.replace(year=day.year + years, day=min(day.day, 28) if day.month == 2 else day.day)


def _first_bad_day(good: date, bad: date, is_bad: Callable[[date], bool]) -> date:
    while (bad - good).days > 1:
        middle = good + timedelta((bad - good).days // 2)
        good, bad = (good, middle) if is_bad(middle) else (middle, bad)
    return bad


def _goes_off(subject: Subject, tests: dict[str, str], good: date, bad: date) -> date:
    """The first day by whose end one of the tests fails."""
    return _first_bad_day(
        good - timedelta(1), bad, lambda day: bool(tests.keys() & _on(subject, day, time(23, 58)).faults)
    )


def _bombs_ahead(subject: Subject, horizons: tuple[int, ...], blamed: dict[str, str]) -> Iterator[Finding]:
    good = subject.auditor.today
    for day in (_years_from(subject.auditor.today, years) for years in horizons):
        if broken := _new(subject.broken_by(_on(subject, day)), blamed):
            blamed |= broken
            evidence = f"goes off on {_goes_off(subject, broken, good, day)}: {listed(broken)}"
            yield subject.finding("time_bomb", "clock", evidence)
        good = day


def _bombs_gone_off(subject: Subject) -> Iterator[Finding]:
    bad = today = subject.auditor.today
    for day in (today - timedelta(1), today - timedelta(40), *(_years_from(today, -years) for years in _YEARS_BACK)):
        if not subject.unexplained:
            return
        if mended := subject.mended_by(_on(subject, day)):
            subject.explain(mended)
            evidence = f"went off on {_goes_off(subject, mended, day, bad)}: {listed(mended)}"
            yield subject.finding("time_bomb", "clock", evidence)
        bad = day


def _awkward_days(subject: Subject, blamed: dict[str, str]) -> Iterator[Finding]:
    today = subject.auditor.today
    leap_year = next(year for year in count(today.year + 1) if calendar.isleap(year))
    saturday = today + timedelta((calendar.SATURDAY - today.weekday()) % 7)
    moments = {
        "the last hour of a year": (date(today.year, 12, 31), time(23, 30)),
        "the first hour of a year": (date(today.year + 1, 1, 1), time(0, 30)),
        "29 February": (date(leap_year, 2, 29), time(12)),
        "the 31st before a short month": (date(today.year + 1, 3, 31), time(12)),
        "a day in summer": (date(today.year + 1, 7, 15), time(12)),
        "a Saturday": (saturday, time(12)),
        "a Sunday": (saturday + timedelta(1), time(12)),
        "a Monday": (saturday + timedelta(2), time(12)),
    }
    for name, (day, at) in moments.items():
        if broken := _new(subject.broken_by(_on(subject, day, at)), blamed):
            blamed |= broken
            yield subject.finding("time_bomb", "clock", f"fails on {day} ({name}): {listed(broken)}")


def _ticking(subject: Subject) -> Iterator[Finding]:
    broken: dict[str, str] = {}
    for readings in _READINGS_BEFORE_A_TICK:
        broken = (
            subject.broken_by(subject.run(prelude=prelude("tick_after", readings, subject.task.kind is Kind.CLASS)))
            | broken
        )
    if broken:
        evidence = f"fails when a second ticks between two readings of the clock: {listed(broken)}"
        yield subject.finding("flaky", "clock", evidence)


def _new(faults: dict[str, str], blamed: dict[str, str]) -> dict[str, str]:
    return {name: error for name, error in faults.items() if name not in blamed}

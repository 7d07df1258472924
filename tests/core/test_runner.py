import threading
import time

from coffe_core.execution.jobs import Cause
from coffe_core.model.syntax import without_prose
from tests.core.running import LOOP, call, program


def test_nested_maps_share_one_pool(runner):
    threads = set()

    def leaf(number):
        threads.add(threading.get_ident())
        return number

    def total(depth):
        return sum(runner.map_runs(total, [depth - 1] * 5)) if depth else leaf(1)

    assert list(runner.map_tasks(total, [3, 2] * 10)) == [125, 25] * 10
    assert len(threads) <= 2 * runner.workers + 1


def test_a_timeout_by_the_clock_is_tried_again_after_a_day(runner, monkeypatch):
    runs, execute, now = [], runner.executor.execute, time.time()
    monkeypatch.setattr(runner.executor, "execute", lambda job: runs.append(job) or execute(job))
    endless, failing = program("while True: 'a day'", cpu_seconds=0.1), program("raise ValueError('a day')")
    for hours in (0, 1, 25):
        monkeypatch.setattr(time, "time", lambda hours=hours: now + hours * 3600)
        assert [runner.run(job).cause for job in (endless, failing)] == [Cause.CALL_TIME, Cause.EXCEPTION]
    assert runs == [endless, failing, endless]


def test_a_cached_count_serves_only_the_caps_that_it_stays_below(runner):
    cost = runner.run(call(LOOP, 4321, counted=True)).cost
    assert runner.run(call(LOOP, 4321, counted=True, instructions=cost - 1)).cause is Cause.CAP
    job = call(LOOP, 4321, counted=True, instructions=2 * cost)
    assert runner.run(job).cost == runner.run(job, cache=False).cost == cost


def test_a_cause_comes_from_the_exception_and_not_from_its_text(runner):
    outcome = runner.run(program("raise type('RecursionErrorOfMine', (Exception,), {})('the run was killed')"))
    assert outcome.cause is Cause.EXCEPTION
    assert runner.run(program("import absent_package")).missing_module == "absent_package"


def test_prose_is_no_part_of_the_workers_source():
    plain = 'X = "# kept"\nclass A:\n    pass\ndef f():\n    return 1\n'
    wordy = '"""Why."""\n\nX = "# kept"  # So.\n"""More\nof it."""\nclass A:\n    """Empty."""\n'
    assert without_prose(wordy + 'def f():\n    """Doc."""\n    # Reason.\n    return 1\n') == plain

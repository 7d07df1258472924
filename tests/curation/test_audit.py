"""The audit must find defects that are not ClassEval's, name their kind, and stay quiet on their sound twins."""

import json
import shlex
import sys
from datetime import UTC, datetime

import pytest

from coffe_core.catalogue import load_dataset
from coffe_core.model.info import Remark
from coffe_core.model.tasks import Kind, Solution, StressCase, UnitTests
from coffe_core.model.values import Value
from curation.audit.auditing import CHECKS, AuditOptions, audit_dataset
from tests.curation.samples import QUICK, WRONG, case, class_task, dataset_of, folder_of, function_task, stress
from tests.support import command

YEAR = datetime.now(UTC).year
ONE_INTERPRETER = AuditOptions(checks=[name for name in CHECKS if name != "interpreter"], seeds=30)
IMPORTS = (
    "import getpass, os, platform, random, socket, time, uuid\nfrom datetime import date, datetime, timedelta, timezone"
)


def asserting(name, expression, methods="pass"):
    return class_task(name, methods, f"def test_it(self):\n    self.assertTrue({expression})", IMPORTS)


def function(name, body, **fields):
    return function_task(name, f"import random, time\nseen = []\ndef total(numbers):\n    {body}\n", **fields)


def stdin(name, code, output):
    return function_task(name, code, kind=Kind.STDIN, entry_point=None, tests=[case("b a c\n", output)])


def listing(name, *classes, extra=""):
    task = asserting(name, repr(name))
    return task.replace(unit_tests=UnitTests(code=task.unit_tests.code + extra, classes=classes))


SHARED_STATE = (
    "def test_a(self):\n    assert not Thing.items.append(1)\ndef test_b(self):\n    self.assertEqual(Thing.items, {})"
)
DEFECTS = [
    (asserting("card", f"date.today() < date({YEAR + 7}, 5, 17)"), "time_bomb", f"goes off on {YEAR + 7}-05-17"),
    (asserting("age", f"time.localtime().tm_year == {YEAR - 3}"), "time_bomb", f"went off on {YEAR - 2}-01-01"),
    (asserting("utc", f"datetime.now(timezone.utc).year < {YEAR + 2}"), "time_bomb", f"on {YEAR + 2}-01-01"),
    (function("epoch", "return sum(numbers) if time.time() < 2**31 else -1"), "time_bomb", "2038-01-19"),
    (asserting("leap", "date.today().replace(year=2001)"), "time_bomb", "02-29"),
    (asserting("december", "date(2000, datetime.now().month + 1 - (date.today().day < 31), 1)"), "time_bomb", "12-31"),
    (asserting("tick", "int(time.time()) == int(datetime.now().timestamp())"), "flaky", "a second ticks"),
    (function("tock", "return sum(numbers) + int(time.time()) - int(time.time())"), "flaky", "a second ticks"),
    (
        function("judge", "return sum(numbers) // 1", comparison={"checker": "check = abs"}),
        "invalid_checker",
        "TypeError",
    ),
    (
        class_task("hidden", "pass", "def test(self): assert 0\ndef test(self): assert 2"),
        "metadata",
        "Tests.test 2 times",
    ),
    (class_task("idle", "pass", "@unittest.skip('')\ndef test(self): pass"), "metadata", "always skipped"),
    (asserting("zone", "datetime.fromtimestamp(0).hour == 0"), "host_dependent", "time zone"),
    (asserting("home", "datetime.fromtimestamp(0).hour == 8"), "host_dependent", "UTC+8"),
    (asserting("dice", "random.randrange(6) != 1"), "flaky", "of 30 random seeds"),
    (asserting("entropy", "uuid.uuid4().int % 2"), "flaky", "random seeds"),
    (function("noise", "return sum(numbers) + (random.random() < 0.1)"), "flaky", "%"),
    (stdin("words", "print(*set(input().split()))", "a b c\n"), "hash_order", "hash seeds"),
    (class_task("needs", "items = []", SHARED_STATE.format("[1]")), "test_order", "when run alone: Tests.test_b"),
    (class_task("spoils", "items = []", SHARED_STATE.format("[]")), "test_order", "passes only when alone"),
    (function("memory", "seen.append(1); return [3, 0, 5][len(seen) - 1]"), "test_order", "reverse order"),
    (asserting("node", "'-' not in platform.node()"), "host_dependent", "another host"),
    (
        class_task("mine", "pass", "def test(self):\n    self.assertEqual(socket.gethostname(), 'pc')", IMPORTS),
        "host_dependent",
        "pc",
    ),
    (function_task("wrong", QUICK, WRONG), "fails", "ground truth 1"),
    (function("absent", "import no_such_package"), "missing_dependency", "no_such_package"),
    (function("lazy", "return sum(numbers)\n    import not_here"), "missing_dependency", "not_here"),
    (asserting("borrowed", "math.pi").replace(solutions=[Solution(code="import math")]), "missing_dependency", "math"),
    (listing("twice", "Tests", "Tests"), "metadata", "2 times"),
    (listing("unlisted", "Tests", extra="class More(Tests):\n    pass\n"), "metadata", "lacks More"),
    (function("undated", "return sum(numbers) + 0", metadata={"date": "1/2/24"}), "metadata", "ISO 8601"),
    (function_task("torn", solutions=[], tests=[case([[1]], 1), case([[1]], 2)]), "metadata", "different outputs"),
    (function("twin", "return 0 + sum(numbers)", prompt="Add up  the numbers (wrong).\n"), "duplicate", "as wrong"),
    (function("bound", "return sum(numbers, 0)", contract="def contract(x):\n    assert x"), "invalid_test", "test 1"),
    (function("crash", "return +sum(numbers)", stress_tests=[stress("[None]")]), "invalid_stress_test", "TypeError"),
    (function("typo", "return (sum(numbers))", stress_tests=[stress("[x]")]), "invalid_stress_test", "cannot be built"),
    (
        function(
            "stale", "return 1 * sum(numbers)", stress_tests=[StressCase(input=Value.of([[1]]), output=Value.of(2))]
        ),
        "invalid_stress_test",
        "gives 1, not 2",
    ),
    (
        function("again", "return sum(numbers) * 1", stress_tests=[stress("[[1] * 10**5]"), stress("[10**5 * [1]]")]),
        "repeated_stress_test",
        "the input of stress test 0",
    ),
    (
        function_task(
            "split", QUICK.replace("numbers)\n", "numbers[:99])\n"), QUICK, stress_tests=[stress("[[1] * 10**5]")]
        ),
        "disputed_stress_test",
        "gives 100000, not 99",
    ),
    (
        function("tiny", "return sum(numbers) - 0", stress_tests=[stress("[[1, 2]]")]),
        "trivial_stress_tests",
        "overhead",
    ),
]
SOUND = [
    asserting("relative", "datetime.now() + timedelta(days=1) > datetime.now() and type(date.today()) is date"),
    asserting("agreeing", "abs(time.time() - datetime.now().timestamp()) < 0.5 and time.strftime('%Y') >= '2000'"),
    asserting("elapsed", "0.019 < -time.time() + (time.sleep(0.02) or time.time()) < 60"),
    asserting("far", "date.today() < date(2999, 1, 1) and repr(datetime.now()).startswith('datetime.datetime(')"),
    asserting("seeded", "random.Random(1).random() < 0.2 and 0 <= random.random() < 1"),
    asserting("named", "socket.gethostname() == platform.node()"),
    class_task("files", "pass", "def test(self):\n    assert open('x', 'x').write('x')"),
    stdin("sorted", "print(*sorted(set(input().split())))", "a b c\n"),
    function_task("optional", "try:\n    import not_here\nexcept ImportError:\n    pass\n" + QUICK),
    function("timed", "return sum(numbers) + (-time.time() + time.time() > 0.5)"),
    function("open", "return sum(numbers)", tests=[case([[1]]), case([[2]])]),
]


@pytest.fixture(scope="module")
def findings():
    return audit_dataset(dataset_of(*(task for task, *_ in DEFECTS), *SOUND), ONE_INTERPRETER).findings


@pytest.mark.parametrize(("task", "kind", "words"), DEFECTS, ids=[task.id for task, *_ in DEFECTS])
def test_a_defect_gets_its_kind_and_no_other(findings, task, kind, words):
    found = [finding for finding in findings if finding.task_id == task.id]
    assert {finding.kind for finding in found} == {kind}, found
    assert any(words in finding.evidence for finding in found), found


def test_sound_tasks_get_no_finding(findings):
    assert [finding for finding in findings if finding.task_id in {task.id for task in SOUND}] == []


def test_the_demo_is_sound():
    assert (
        audit_dataset(
            load_dataset("demo").select(limit=6), AuditOptions(checks=ONE_INTERPRETER.checks, ground_truths=1)
        ).findings
        == []
    )


def test_a_reference_near_its_time_limit():
    busy = "start = time.process_time()\n    while time.process_time() - start < 0.6: pass\n    return 3"
    task = function("busy", busy, tests=[case([[1, 2]], 3)], time_limit=1)
    (finding,) = audit_dataset(dataset_of(task), AuditOptions(checks=["time_limit"])).findings
    assert finding.kind == "near_time_limit"


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="the first interpreter must be older than the second")
def test_a_second_interpreter(python313):
    task = class_task("removed", "import chunk", "def test(self):\n    pass")
    newer = class_task(
        "version", "pass", "def test(self):\n    self.assertLess(sys.version_info, (3, 13))", "import sys"
    )
    findings = audit_dataset(
        dataset_of(task, newer), AuditOptions(checks=["interpreter"], second_python=python313)
    ).findings
    assert [(item.task_id, item.kind) for item in findings] == [("removed", "interpreter"), ("version", "interpreter")]


def test_the_command_suits_a_scheduled_job_and_its_findings_can_be_reproduced(tmp_path):
    task = function_task("it's; $(odd), too", WRONG)
    data, found = folder_of(tmp_path / "my data", function_task(), task), tmp_path / "found.json"
    for _ in range(2):
        command("curate", "audit", data, "--checks", "run", "--json", found, status=1)
    (row,) = json.loads(found.read_text())
    assert (row["task_id"], row["kind"]) == (task.id, "fails")
    assert row["evidence"] in command(*shlex.split(row["command"]), status=1).stdout
    known = folder_of(tmp_path / "known", task, quirks=[Remark(task=task.id, kind="fails", reason="so be it")])
    assert "no defect was found, besides 1 quirk" in command("curate", "audit", known, "--checks", "run").stdout
    assert "Choose from" in command("curate", "audit", data, "--checks", "clocks", status=2).stderr
    found.write_text("my notes")
    command("curate", "audit", data, "--json", found, status=2)
    assert found.read_text() == "my notes"

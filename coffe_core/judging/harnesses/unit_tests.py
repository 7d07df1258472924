"""Runs a class task's unittest classes in the solution's module. Each step is one call of the same process."""

from __future__ import annotations

import ast
import random
import re
import signal
import sys
import time
import unittest
from types import ModuleType
from typing import Any

_module = ModuleType("solution")
_not_found: list[str] = []


class _OutOfTime(BaseException):
    pass


class _LastFinder:
    """Hears of every import that failed, even where a library catches the error and complains in its own words."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        if path is None:
            _not_found.append(name)


def step(action: str, *arguments: Any) -> Any:
    return _load(*arguments) if action == "load" else _run(*arguments)


def _load(preamble: str, code: str, tests: str, seed: int) -> list[str] | None:
    """None, or the verdict, the error and the missing package."""
    try:
        solution = compile(_with_static_methods(ast.parse(code, "solution")), "solution", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError) as error:
        return ["syntax_error", f"{type(error).__name__}: {error}", ""]
    sys.meta_path.append(_LastFinder)
    _module.__file__ = sys.argv[0]
    sys.modules["solution"] = _module
    try:
        exec(compile(preamble, "preamble", "exec", dont_inherit=True), _module.__dict__)
        exec(solution, _module.__dict__)
        exec(compile(tests, "tests", "exec", dont_inherit=True), _module.__dict__)
    except BaseException as error:
        return _described(error, "runtime_error")
    # Seeded now, because what an import draws depends on the versions of packages.
    random.seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed)
    return None


def _with_static_methods(tree: ast.Module) -> ast.Module:
    """ClassEval's rule: a method that takes neither `self` nor `cls` is static."""
    for owner in tree.body:
        for method in owner.body if isinstance(owner, ast.ClassDef) else ():
            if isinstance(method, ast.FunctionDef) and not method.decorator_list:
                names = {argument.arg for argument in method.args.posonlyargs + method.args.args}
                if not names & {"self", "cls"} and not method.name.startswith("__"):
                    method.decorator_list.append(ast.copy_location(ast.Name("staticmethod", ast.Load()), method))
    return tree


def _run(name: str, only: list[str] | None, seconds: float) -> list[list[Any]] | None:
    """For each test: its name, CPU time, verdict, error and missing package. None if there is no such class."""
    case = _module.__dict__.get(name)
    if not (isinstance(case, type) and issubclass(case, unittest.TestCase)):
        return None
    names = unittest.TestLoader().getTestCaseNames(case) if only is None else only
    result = _Result()

    def stop(*_: object) -> None:
        result.stop()
        raise _OutOfTime("its test class used more CPU time than allowed")

    signal.signal(signal.SIGVTALRM, stop)
    try:
        # It fires again and again, since a solution may catch everything.
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.1)
        unittest.TestSuite(map(case, names)).run(result)
    except BaseException as error:
        result.fixture_fault = _described(error, "runtime_error")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return [[test, result.seconds.get(test, 0.0), *result.ending(test)] for test in names]


class _Result(unittest.TestResult):
    def __init__(self) -> None:
        super().__init__()
        self.faults: dict[str, list[str]] = {}
        self.seconds: dict[str, float] = {}
        self.fixture_fault: list[str] | None = None

    def ending(self, name: str) -> list[str]:
        if name in self.faults:
            return self.faults[name]
        if self.shouldStop and name not in self.seconds:
            return ["timeout", "an earlier test used up the time of its class", ""]
        return self.fixture_fault or ["pass", "", ""]

    def startTest(self, test: Any) -> None:
        self._started = time.thread_time()

    def stopTest(self, test: Any) -> None:
        self.seconds[test._testMethodName] = time.thread_time() - self._started

    def addError(self, test: Any, err: Any) -> None:
        self._record(test, _described(err[1], "runtime_error"))

    def addFailure(self, test: Any, err: Any) -> None:
        self._record(test, _described(err[1], "wrong_answer"))

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err is not None:
            (self.addFailure if issubclass(err[0], test.failureException) else self.addError)(test, err)

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._record(test, ["wrong_answer", "it was expected to fail", ""])

    def addSkip(self, test: Any, reason: str) -> None:
        # The tests may skip themselves, but a solution must not get out of them by raising SkipTest.
        frame = getattr(sys.exc_info()[1], "__traceback__", None)
        while frame and frame.tb_next:
            frame = frame.tb_next
        if frame and frame.tb_frame.f_code.co_filename == "solution":
            self._record(test, ["runtime_error", f"SkipTest: {reason}"[:500], ""])

    def _record(self, test: Any, fault: list[str]) -> None:
        if isinstance(test, unittest.TestCase):
            self.faults.setdefault(test._testMethodName, fault)
        else:
            self.fixture_fault = self.fixture_fault or fault


def _described(error: BaseException, verdict: str) -> list[str]:
    if isinstance(error, _OutOfTime):
        return ["timeout", str(error), ""]
    text = str(error)[:2000]
    # After its first line, a failed assertion goes on with a diff.
    text = " ".join((text.partition("\n")[0] if isinstance(error, AssertionError) else text).split())
    explains_itself = isinstance(error, ImportError) or type(error).__module__ not in ("builtins", "solution")
    words = set(re.findall(r"\w+", text)) if explains_itself else set()
    missing = next((name for name in reversed(_not_found) if name in words), "")
    verdict = "memory_limit" if isinstance(error, MemoryError) else verdict
    return [verdict, f"{type(error).__name__}: {text[:500]}".encode(errors="replace").decode(), missing]

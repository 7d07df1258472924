"""Running input validators and checkers as Kattis does. Exit status 42 accepts, and a checker's 43 rejects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import resources

from coffe_core.errors import TaskError
from coffe_core.execution.jobs import OUT_OF_ROOM, Job, Limits, Outcome, Verdict
from coffe_core.model.languages import Language
from coffe_core.model.tasks import JuryProgram
from coffe_core.model.values import Value
from coffe_core.runner import Runner

_ACCEPTS, _REJECTS = 42, 43
_LIMITS = Limits(cpu_seconds=60, output_bytes=128 << 20)
_MOST_AT_ONCE = 64
_NOTHING = Value.of("")
_TRANSLATING = Limits(cpu_seconds=5)
_TRANSLATOR = """
import sys
from checktestdata.parser import parse
from checktestdata.tokenizer import tokenize

print(parse(tokenize(sys.stdin.buffer.read())).python_code(standalone=True))
"""


class OutOfRoom(TaskError):
    """A generator or a validator lacked time or memory. That shows nothing about its input."""


class CheckerFailed(TaskError):
    """It neither accepted nor rejected. That is the judge's error, and no verdict."""


class UncheckableAnswer(TaskError):
    """A checker that accepts the expected output ran out of time or memory on another. That may be right or wrong."""


class _UncheckableForTheJury(UncheckableAnswer, CheckerFailed):
    """By Kattis's rules that is also the judge's error."""


def jury_objections(runner: Runner, validators: Sequence[JuryProgram], inputs: Sequence[Value]) -> list[str | None]:
    """For each input, what the first validator that rejects it says."""
    found: list[str | None] = [None] * len(inputs)
    for validator in validators:
        for at, objection in enumerate(_objections(runner, validator, inputs)):
            found[at] = found[at] or objection
    return found


def jury_accepts(runner: Runner, checker: JuryProgram, given: Value, expected: Value, actual: Value) -> bool:
    """As with any checker, an output that it crashes on is wrong only if it accepts the expected one."""
    data = ("test.in", given), ("test.ans", expected), ("feedback/judgemessage.txt", _NOTHING)
    job = replace(_job(runner, checker), data=data, arguments=("test.in", "test.ans", "feedback/", *checker.arguments))
    outcome = runner.run(replace(job, inputs=(actual,)))
    if outcome.ok or outcome.exit_status == _REJECTS:
        return outcome.ok
    has_crashed = outcome.verdict is Verdict.RUNTIME_ERROR and outcome.exit_status != 0
    if (has_crashed or outcome.cause in OUT_OF_ROOM) and runner.run(replace(job, inputs=(expected,))).ok:
        if has_crashed:
            return False
        raise _UncheckableForTheJury(f"its checker {checker.name} did not finish ({_ending(outcome)})")
    raise CheckerFailed(f"its checker {checker.name} neither accepts with 42 nor rejects with 43 ({_ending(outcome)})")


def _objections(runner: Runner, validator: JuryProgram, inputs: Sequence[Value]) -> Iterator[str | None]:
    job, done = _job(runner, validator), 0
    while done < len(inputs):
        outcome = runner.run(replace(job, inputs=tuple(inputs[done : done + _MOST_AT_ONCE])))
        if outcome.verdict is Verdict.SYNTAX_ERROR or outcome.missing_module:
            raise TaskError(f"its validator {validator.name} does not run ({_ending(outcome)})")
        if outcome.cause in OUT_OF_ROOM:
            raise OutOfRoom(f"its validator {validator.name} did not finish ({_ending(outcome)})")
        verdicts = [*(None for _ in outcome.outputs), *([] if outcome.ok else [_objection(validator, outcome)])]
        yield from verdicts
        done += len(verdicts)


def _objection(validator: JuryProgram, outcome: Outcome) -> str:
    reason = "it ends with the status 0, and only 42 means valid" if outcome.exit_status == 0 else outcome.error
    return f"{validator.name}: {reason.strip().splitlines()[0]:.300}"


def _ending(outcome: Outcome) -> str:
    return f"{outcome.verdict}: {outcome.error:.600}"


def _job(runner: Runner, program: JuryProgram) -> Job:
    if program.language is None:
        raise TaskError(f"{program.name} is in a language that we cannot run")
    job = Job(program.code, None, (), limits=_LIMITS, keep_output=False, success_status=_ACCEPTS)
    if not isinstance(program.language, Language):
        return replace(job, code=_from_checktestdata(runner, program))
    files = tuple((each.name, Value.of(each.text)) for each in program.files)
    return replace(job, language=program.language, files=files, arguments=program.arguments)


def _from_checktestdata(runner: Runner, program: JuryProgram) -> str:
    """The library translates it to Python. That is done in the sandbox, since it works out the program's constants."""
    # Read and not imported, which would lift this process's limit on the digits of an integer.
    modules = sorted(
        (each for each in resources.files("checktestdata").iterdir() if each.name.endswith(".py")), key=str
    )
    library = tuple((f"checktestdata/{each.name}", Value.of(each.read_text("utf-8"))) for each in modules)
    outcome = runner.run(Job(_TRANSLATOR, None, (Value.of(program.code),), limits=_TRANSLATING, files=library))
    if not outcome.ok:
        raise TaskError(f"its validator {program.name} is not valid Checktestdata ({_ending(outcome)})")
    # Not as `__main__`, so that it raises its complaint in place of printing it.
    return f"exec({outcome.outputs[0].get()!r}, {{'__name__': 'builtins'}})\nraise SystemExit({_ACCEPTS})\n"

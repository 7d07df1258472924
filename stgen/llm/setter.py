"""The model as a problem setter for one task: ask, try in the sandbox, and send back what went wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from coffe_core.errors import InputError, TaskError
from coffe_core.formats.findings import FindingRow
from coffe_core.inputs.programs import InputProgram
from coffe_core.judging.validity import Authority, Validator
from coffe_core.llm.questions import Message
from coffe_core.model.completions import Reply
from coffe_core.model.tasks import Solution, Task
from coffe_core.runner import Runner
from stgen.llm import prompts, replies
from stgen.llm.checkers import CheckerTrial, other_answers, try_checker
from stgen.llm.comparisons import disagreement
from stgen.llm.source import ReplySource, Unanswered
from stgen.search.contracts import Contract, vetted
from stgen.search.generators import Generator, from_source
from stgen.search.rules import Rules
from stgen.search.suite import Search
from stgen.search.trials import Rejection

_REPAIRS = 2
Accepted = TypeVar("Accepted")


@dataclass
class _Thread:
    """A conversation, and the model's last word in it."""

    step: str
    messages: list[Message]
    reply: Reply


@dataclass(frozen=True)
class _Complaint:
    text: str
    may_be_ours: bool = False
    """Whether the fault may lie in the test or the ground truth that its code rejects."""


@dataclass(frozen=True)
class Revision:
    """What the model sends after hearing how its tests did."""

    generators: list[Generator]
    contract: Contract | None


@dataclass
class Setter:
    source: ReplySource
    runner: Runner
    task: Task
    notes: list[str] = field(default_factory=list)
    findings: list[FindingRow] = field(default_factory=list)
    tokens: int = 0
    is_waiting: bool = False
    """Whether a prompt has no reply yet, so that another run may do better."""
    _generators: _Thread | None = None
    _failures: list[str] = field(default_factory=list)
    """Of its latest generators, where they do not even load."""

    @property
    def origin(self) -> str:
        return f"llm:{self.source.model}"

    def checker(self, evidence: str) -> CheckerTrial | None:
        others = other_answers(self.runner, self.task)

        def attempt(source: str, defence: str | None) -> CheckerTrial | _Complaint:
            trial = try_checker(self.runner, self.task, source, others)
            if trial.fault:
                return _Complaint(trial.fault)
            # Some ground truths are plainly wrong, but a checker that finds most of them wrong is of no use.
            if trial.refused and not (
                defence and 2 * len({each.solution for each in trial.refused}) < len(self.task.solutions)
            ):
                answers = (prompts.shown_answer(each.case, each.output) for each in trial.refused[:3])
                return _Complaint("It rejects what accepted solutions give:\n" + "\n".join(answers), may_be_ours=True)
            if trial.refused:
                self.notes.append(
                    f"the model holds that {len(trial.refused)} outputs of ground truths are wrong: {defence}"
                )
            return trial

        messages = prompts.checker_prompt(self.task, evidence, [(each.case, each.output) for each in others])
        find = partial(replies.definition, function="check")
        return self._settle(self._ask("checker", messages), find, replies.block_with("check"), attempt)

    def validator(self, rules: Rules, truths: Sequence[Solution]) -> Contract | None:
        """Its specification. What it says there of how answers are compared becomes a finding."""
        thread = self._ask("specification", prompts.specification_prompt(self.task, truths))
        read = replies.comparison(thread.reply) if thread else None
        if read and (finding := disagreement(self.task, read, self.source.model)):
            self.findings.append(finding)
        wanted = "``` block that starts with `version 1`"
        return self._settle(thread, replies.input_rules, wanted, partial(self._try_contract, rules))

    def generators(self, truths: Sequence[Solution]) -> list[Generator]:
        self._generators = self._ask("generators", prompts.generators_prompt(self.task, truths))
        return self._loaded(self._generators.reply) if self._generators else []

    def slow_solutions(self, truths: Sequence[Solution]) -> list[Solution]:
        thread = self._ask("slow", prompts.slow_prompt(self.task, truths))
        return replies.solutions(thread.reply, self.task, truths[0].language, self.origin) if thread else []

    def faster_solution(self, truths: Sequence[Solution]) -> Solution | None:
        thread = self._ask("faster", prompts.faster_prompt(self.task, truths))
        found = replies.solutions(thread.reply, self.task, truths[0].language, self.origin) if thread else []
        return found[-1] if found else None

    def revision(self, search: Search, feedback: str | None) -> Revision | None:
        """None if it was not asked, or has nothing to add."""
        thread, rules = self._generators, search.bench.rules
        if thread is None or self.is_waiting:
            return None
        has_none = not replies.generator_sources(thread.reply) and len(thread.messages) == 2
        if has_none:
            feedback = replies.why_nothing(thread.reply, replies.block_with("generate"))
        parts = [*self._failures, *filter(None, [feedback])]
        if not parts:
            return None
        if any(trial.rejection is Rejection.CONTRACT for trial in search.trials):
            for program in (each.program for each in rules.validators if each.authority is Authority.MODEL):
                shown = prompts.shown_code(program.text, "" if program.is_specification else "python")
                parts.append(f"The contract is this validator:\n{shown}")
        if not self._follow_up(thread, "\n\n".join([*parts, prompts.MORE_GENERATORS])):
            return None
        generators, text = self._loaded(thread.reply), replies.input_rules(thread.reply)
        corrected = self._try_contract(rules, text, replies.reason_for_invalid(thread.reply)) if text else None
        contract = corrected if isinstance(corrected, Contract) else None
        if has_none and not generators:
            self.notes.append("the model gave no usable generator")
        return Revision(generators, contract) if generators or contract or self._failures else None

    def _loaded(self, reply: Reply) -> list[Generator]:
        generators, self._failures = [], []
        for number, source in enumerate(replies.generator_sources(reply), start=1):
            try:
                generators.append(from_source(self.runner, source, self.origin, f"strategy {number}"))
            except TaskError as error:
                self._failures.append(f"Generator {number} cannot be used: {error}.")
                self.notes.append(f"the model's generator {number} cannot be used: {error}")
        return generators

    def _ask(self, step: str, messages: list[Message]) -> _Thread | None:
        try:
            reply = self.source.ask(self.task.id, step, messages)
        except Unanswered as error:
            self.is_waiting = True
            self.notes.append(str(error))
            return None
        self.tokens += reply.tokens.total
        return _Thread(step, messages, reply)

    def _follow_up(self, thread: _Thread, feedback: str) -> bool:
        answered = self._ask(thread.step, prompts.follow_up(thread.messages, thread.reply.text, feedback))
        if answered:
            thread.messages, thread.reply = answered.messages, answered.reply
        return answered is not None

    def _settle(
        self,
        thread: _Thread | None,
        find: Callable[[Reply], str | None],
        wanted: str,
        attempt: Callable[[str, str | None], Accepted | _Complaint],
    ) -> Accepted | None:
        """Send its code back until `attempt` accepts it. A reply that only defends the code keeps it as it was."""
        source = None
        for repairs_left in range(_REPAIRS, -1, -1) if thread else ():
            assert thread is not None
            defence = replies.reason_for_invalid(thread.reply)
            source = find(thread.reply) or (source if defence else None)
            if defence and not source:
                self.notes.append(f"the model wrote no {thread.step}: {defence}")
                break
            result = attempt(source, defence) if source else _Complaint(replies.why_nothing(thread.reply, wanted))
            if not isinstance(result, _Complaint):
                return result
            request = f"{prompts.AGAIN} {prompts.OR_INVALID}" if result.may_be_ours else prompts.AGAIN
            if not (repairs_left and self._follow_up(thread, f"{result.text}\n{request}")):
                self.notes.append(f"the model's {thread.step} was not used: {result.text}")
                break
        return None

    def _try_contract(self, rules: Rules, text: str, defence: str | None) -> Contract | _Complaint:
        program = InputProgram(text, replies.is_specification(text))
        try:
            validator = Validator(Authority.MODEL, program, self.origin)
            contract = vetted(self.runner, self.task, validator, rules.specification)
        except InputError as error:
            return _Complaint(f"It failed: {str(error).removesuffix('. See docs/reference/specification.md.')}.")
        if not contract.rejects_enough and not contract.rejected_tests:
            accepted = contract.mutants - contract.mutants_rejected
            return _Complaint(
                f"It accepts {accepted} of {contract.mutants} inputs that are malformed or out of bounds."
            )
        if program.is_specification and len(contract.rejected_tests) == len(self.task.tests) > 1:
            return _Complaint(f"It rejects all of the task's own tests: {contract.rejected_tests[0][1]}")
        # Where another reading of the statement rejects a test too, the model need not be asked.
        others = (each for each in rules.contracts if each.validator.authority is not Authority.MODEL)
        known = {index for each in others for index, _ in each.rejected_tests}
        disputed = [(self.task.tests[index], why) for index, why in contract.rejected_tests if index not in known]
        if disputed and not defence:
            inputs = "\n".join(f"{prompts.shown(case.input)}\n({why})" for case, why in disputed[:3])
            return _Complaint(f"It rejects inputs of the task's own tests:\n{inputs}", may_be_ours=True)
        if disputed:
            self.notes.append(
                f"{len(disputed)} correctness inputs break the statement, says {self.source.model}: {defence}"
            )
        return contract

"""The model as a problem setter for one task: ask, try in the sandbox, and send back what went wrong."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from coffe_core.errors import InputError
from coffe_core.formats.findings import Drop, FindingRow, mark
from coffe_core.inputs.programs import validator_source
from coffe_core.llm.questions import Message
from coffe_core.model.completions import Reply
from coffe_core.model.tasks import Solution, Task
from coffe_core.runner import Runner
from stgen.llm import prompts, replies
from stgen.llm.checkers import CheckerTrial, other_answers, try_checker
from stgen.llm.source import ReplySource, Unanswered
from stgen.search.bench import Bench
from stgen.search.contracts import Authority, Contract, vetted
from stgen.search.generators import Generator
from stgen.search.series import Rejection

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

    @property
    def origin(self) -> str:
        return f"llm:{self.source.model}"

    def checker(self, evidence: str) -> CheckerTrial | None:
        others = other_answers(self.runner, self.task)

        def attempt(source: str, excuse: str | None) -> CheckerTrial | _Complaint:
            trial = try_checker(self.runner, self.task, source, others)
            if trial.fault:
                return _Complaint(trial.fault)
            # Some ground truths are plainly wrong, but a checker that finds most of them wrong is of no use.
            if trial.refused and not (
                excuse and 2 * len({each.solution for each in trial.refused}) < len(self.task.solutions)
            ):
                answers = (prompts.shown_answer(each.case, each.output) for each in trial.refused[:3])
                return _Complaint("It rejects what accepted solutions give:\n" + "\n".join(answers), may_be_ours=True)
            if trial.refused:
                self.notes.append(
                    f"the model holds that {len(trial.refused)} outputs of ground truths are wrong: {excuse}"
                )
            return trial

        messages = prompts.checker_prompt(self.task, evidence, [(each.case, each.output) for each in others])
        find = partial(replies.definition, function="check")
        return self._settle(self._ask("checker", messages), find, replies.block_with("check"), attempt)

    def contract(self, bench: Bench) -> None:
        thread = self._ask("specification", prompts.specification_prompt(self.task, _shown_solutions(bench)))
        wanted = "``` block that starts with `version 1`"
        self._adopt(bench, self._settle(thread, replies.input_rules, wanted, partial(self._try_contract, bench)))

    def generators(self, bench: Bench) -> list[Generator]:
        self._generators = self._ask("generators", prompts.generators_prompt(self.task, _shown_solutions(bench)))
        return replies.generators(self._generators.reply, self.origin) if self._generators else []

    def slow_solutions(self, bench: Bench) -> list[Solution]:
        thread = self._ask("slow", prompts.slow_prompt(self.task, _shown_solutions(bench)))
        return replies.slow_solutions(thread.reply, self.task, self.origin) if thread else []

    def better_generators(self, bench: Bench, feedback: str | None) -> list[Generator] | None:
        """None if it was not asked, or has nothing to add. It may correct its contract instead."""
        thread = self._generators
        if thread is None or self.is_waiting:
            return None
        has_none = not replies.generators(thread.reply, self.origin) and len(thread.messages) == 2
        if has_none:
            feedback = replies.why_nothing(thread.reply, replies.block_with("generate"))
        elif feedback is None:
            return None
        is_blamed = any(trial.rejection is Rejection.CONTRACT for _, trial in bench.trials)
        for contract in bench.contracts:
            if contract.origin is Authority.MODEL and is_blamed:
                text, language = (contract.specification, "") if contract.specification else (contract.source, "python")
                feedback = f"{feedback}\n\nThe contract is this validator:\n{prompts.shown_code(text, language)}"
        if not self._follow_up(thread, f"{feedback}\n\n{prompts.MORE_GENERATORS}"):
            return None
        found = replies.generators(thread.reply, self.origin)
        if rules := replies.input_rules(thread.reply):
            corrected = self._try_contract(bench, rules, replies.reason_for_invalid(thread.reply))
            if isinstance(corrected, Contract):
                self._adopt(bench, corrected)
                rejected = (series.generator for series, trial in bench.trials if trial.rejection is Rejection.CONTRACT)
                found += dict.fromkeys(rejected)
                found = [replace(generator) for generator in found]
        if has_none and not found:
            self.notes.append("the model gave no usable generator")
        return found or None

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
        """Send its code back until `attempt(source, excuse)` accepts it. An excuse alone stands by the earlier code."""
        source = None
        for repairs_left in range(_REPAIRS, -1, -1) if thread else ():
            assert thread is not None
            excuse = replies.reason_for_invalid(thread.reply)
            source = find(thread.reply) or (source if excuse else None)
            if excuse and not source:
                self.notes.append(f"the model wrote no {thread.step}: {excuse}")
                break
            result = attempt(source, excuse) if source else _Complaint(replies.why_nothing(thread.reply, wanted))
            if not isinstance(result, _Complaint):
                return result
            request = f"{prompts.AGAIN} {prompts.OR_INVALID}" if result.may_be_ours else prompts.AGAIN
            if not (repairs_left and self._follow_up(thread, f"{result.text}\n{request}")):
                self.notes.append(f"the model's {thread.step} was not used: {result.text}")
                break
        return None

    def _try_contract(self, bench: Bench, rules: str, excuse: str | None) -> Contract | _Complaint:
        specification = rules if replies.is_specification(rules) else None
        try:
            source = validator_source(specification, self.task.kind) if specification else rules
            contract = vetted(self.runner, self.task, Authority.MODEL, source, bench.specification)
        except InputError as error:
            return _Complaint(f"It failed: {str(error).removesuffix('. See docs/specification.md.')}.")
        contract = replace(contract, specification=specification, author=self.origin)
        if not contract.rejects_enough and not contract.rejected_tests:
            accepted = contract.mutants - contract.mutants_rejected
            return _Complaint(
                f"It accepts {accepted} of {contract.mutants} inputs that are malformed or out of bounds."
            )
        if specification and len(contract.rejected_tests) == len(self.task.tests) > 1:
            return _Complaint(f"It rejects all of the task's own tests: {contract.rejected_tests[0][1]}")
        # Where another reading of the statement rejects a test too, the model need not be asked.
        others = (each for each in bench.contracts if each.origin is not Authority.MODEL)
        known = {index for each in others for index, _ in each.rejected_tests}
        disputed = [(self.task.tests[index], why) for index, why in contract.rejected_tests if index not in known]
        if disputed and not excuse:
            inputs = "\n".join(f"{prompts.shown(case.input)}\n({why})" for case, why in disputed[:3])
            return _Complaint(f"It rejects inputs of the task's own tests:\n{inputs}", may_be_ours=True)
        if disputed:
            copies = (
                Counter(mark(case) for case, _ in disputed)
                if len(contract.rejected_tests) < len(self.task.tests)
                else {}
            )
            drops = tuple(Drop(what="test", which=which, matches=count) for which, count in copies.items())
            evidence = f"{len(disputed)} correctness inputs break the statement, says {self.source.model}: {excuse}"
            self.findings.append(FindingRow(task_id=self.task.id, kind="invalid_test", evidence=evidence, drop=drops))
        return contract

    def _adopt(self, bench: Bench, contract: Contract | None) -> None:
        if contract:
            bench.contracts[:] = [*(each for each in bench.contracts if each.origin is not Authority.MODEL), contract]


def _shown_solutions(bench: Bench) -> list[Solution]:
    return [member.solution for member in bench.truths]

"""The conversation with a model about one task: ask, try in the sandbox, and send back what went wrong."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from coffe_core.errors import TaskError
from coffe_core.llm import Message, Reply
from coffe_core.replies.extraction import code_blocks, extract
from stgen.llm import prompts, replies
from stgen.llm.source import ReplySource, Unanswered
from stgen.search import pool
from stgen.search.bench import Bench, Candidate, Trial
from stgen.search.contracts import Contract, first_objections, vetted
from stgen.search.generators import Generator
from stgen.search.rejections import Rejection
from stgen.search.screening import SCREENING_SIZE, small_trial

_AGAIN = "Send the whole validator again."
_REPAIRS = 2
_POOL_WORTH_ADDING_TO = 3
_LEAST_GROWTH = 1.2


@dataclass
class _Thread:
    """A conversation, and the model's last word in it."""

    step: str
    messages: list[Message]
    reply: Reply


@dataclass(frozen=True)
class _Tryout:
    generator: Generator
    trials: Sequence[Trial]

    @property
    def failure(self) -> Trial | None:
        return next((trial for trial in self.trials if not trial.valid), None)

    @property
    def grows(self) -> bool:
        small, large = (max(trial.costs.values(), default=0) for trial in (self.trials[0], self.trials[-1]))
        had_to_shrink = self.trials[-1].candidate.size < min(self.generator.max_size, SCREENING_SIZE)
        return large >= _LEAST_GROWTH * small or had_to_shrink or self.generator.max_size <= 10


class ModelProposer:
    def __init__(self, source: ReplySource) -> None:
        self.source = source
        self.has_all_replies = True

    def propose(self, bench: Bench) -> Iterable[Generator]:
        task, solutions = bench.task, [member.solution for member in bench.pool.members]
        # All three are asked before any is tried, so that a batch needs few rounds.
        contract = self._open(bench, "contract", prompts.contract_prompt(task, solutions))
        generators = self._open(bench, "generators", prompts.generators_prompt(task, solutions, bench.several_answers))
        if len(solutions) < _POOL_WORTH_ADDING_TO and (
            pair := self._open(bench, "solutions", prompts.solutions_prompt(task))
        ):
            _admit_solutions(bench, pair.reply)
        if contract:
            self._settle_contract(bench, contract)
        return self._settle_generators(bench, generators, contract) if generators else ()

    def write_contract(self, bench: Bench) -> None:
        solutions = [member.solution for member in bench.pool.members]
        if thread := self._open(bench, "contract", prompts.contract_prompt(bench.task, solutions)):
            self._settle_contract(bench, thread)

    def _open(self, bench: Bench, step: str, messages: list[Message]) -> _Thread | None:
        try:
            return _Thread(step, messages, self.source.ask(bench.task.id, step, messages))
        except Unanswered as error:
            self.has_all_replies = False
            bench.notes.append(str(error))
            return None

    def _follow_up(self, bench: Bench, thread: _Thread, feedback: str) -> bool:
        answered = self._open(bench, thread.step, prompts.follow_up(thread.messages, thread.reply.text, feedback))
        if answered:
            thread.messages, thread.reply = answered.messages, answered.reply
        return answered is not None

    def _settle_contract(self, bench: Bench, thread: _Thread) -> None:
        for attempt in range(_REPAIRS + 1):
            result = _try_contract(bench, thread.reply)
            if isinstance(result, Contract):
                bench.contracts[:] = [*(each for each in bench.contracts if each.origin != "llm"), result]
                return
            if attempt == _REPAIRS or not self._follow_up(bench, thread, f"{result}\n{_AGAIN}"):
                bench.notes.append(f"the model's contract was not used: {result}")
                return

    def _settle_generators(self, bench: Bench, thread: _Thread, contract: _Thread | None) -> list[Generator]:
        kept: dict[str, Generator] = {}
        for attempt in range(_REPAIRS + 1):
            proposed = replies.generators(thread.reply, f"llm:{self.source.model}")
            tryouts = [_try_generator(bench, generator) for generator in proposed]
            if attempt and contract and self._judge_blames_contract(bench, tryouts, contract):
                tryouts = [_try_generator(bench, generator) for generator in proposed]
            kept.update((each.generator.source, each.generator) for each in tryouts if each.failure is None)
            feedback = _feedback(tryouts) if tryouts else replies.why_nothing(thread.reply, "generate")
            if feedback is None:
                break
            if attempt == _REPAIRS or not self._follow_up(bench, thread, feedback):
                if not kept:
                    bench.notes.append(f"the model gave no usable generator: {feedback.partition(chr(10))[0][:300]}")
                break
        return list(kept.values())

    def _judge_blames_contract(self, bench: Bench, tryouts: Sequence[_Tryout], thread: _Thread) -> bool:
        """The generators were rewritten and still break the model's own contract. Ask which of the two is wrong."""
        own = [contract for contract in bench.contracts if contract.origin == "llm"]
        for tryout in tryouts:
            trial = tryout.failure
            if trial and trial.input and trial.reason is Rejection.CONTRACT:
                (objection,) = first_objections(bench.runner, bench.task.kind, own, [trial.input])
                if objection is None:
                    continue
                question = prompts.judge_prompt(
                    bench.task, own[0].source, tryout.generator.source, trial.input, objection
                )
                ruling = self._open(bench, "judge", question)
                if ruling is None or not replies.blames_contract(ruling.reply):
                    return False
                bench.notes.append("a judging prompt found the model's contract too strict")
                feedback = f"It rejects a valid input: {prompts.shown(trial.input)}\n({objection})\n{_AGAIN}"
                if self._follow_up(bench, thread, feedback):
                    self._settle_contract(bench, thread)
                    return True
                return False
        return False


def _admit_solutions(bench: Bench, reply: Reply) -> None:
    blocks = code_blocks(reply.text)[-2:]
    names = ("the model's naive solution", "the model's fast solution")
    solutions = [extract(block, bench.task).replace(label=name) for name, block in zip(names, blocks, strict=False)]
    bench.pool.admit(bench.runner, bench.task, pool.extras(solutions), len(solutions))


def _try_contract(bench: Bench, reply: Reply) -> Contract | str:
    """The contract, or what is wrong with it."""
    found = replies.programs(reply, "contract")
    if not found:
        return replies.why_nothing(reply, "contract")
    try:
        contract = vetted(bench.runner, bench.task, "llm", found[-1][0])
    except TaskError as error:
        return f"It failed: {error}."
    # Some sources have correctness inputs that break their own statement. Rejecting those is no fault.
    excused = {
        index
        for each in bench.contracts
        if each.origin != "llm" and each.origin != "tests"
        for index, _ in each.rejected_tests
    }
    for index, objection in contract.rejected_tests:
        if index not in excused:
            return f"It rejects a valid input: {prompts.shown(bench.task.tests[index].input)}\n({objection})"
    if not contract.rejects_enough:
        accepted = contract.mutants - contract.mutants_rejected
        return f"It accepts {accepted} of {contract.mutants} malformed inputs: wrong types, missing or extra parts."
    return contract


def _try_generator(bench: Bench, generator: Generator) -> _Tryout:
    large = min(generator.max_size, SCREENING_SIZE)
    members = bench.pool.members[: bench.effort.panel]
    candidate = Candidate(generator, generator.defaults, large, bench.seed)
    return _Tryout(
        generator, [small_trial(bench, candidate.at(size), members) for size in sorted({max(1, large // 20), large})]
    )


def _feedback(tryouts: Sequence[_Tryout]) -> str | None:
    """None if there is nothing to mend."""
    if all(each.failure is None for each in tryouts) and any(each.grows for each in tryouts):
        return None
    lines = [_account(each) for each in sorted(tryouts, key=lambda each: each.failure is None)]
    return "\n".join(
        [*lines, "Send complete replacements for those that fail or whose cost does not grow, in the same form."]
    )


def _account(tryout: _Tryout) -> str:
    name, trial = tryout.generator.name, tryout.failure
    if trial is None:
        costs = (f"{sorted(each.costs.values())} at size {each.candidate.size}" for each in tryout.trials)
        return f'"{name}" is valid. The instruction counts of correct solutions are {", and ".join(costs)}.'
    detail = f" ({trial.detail})" if trial.detail else ""
    given = f" The input was {prompts.shown(trial.input)}" if trial.input else ""
    return f'"{name}" was rejected at size {trial.candidate.size}: {trial.reason}{detail}.{given}'

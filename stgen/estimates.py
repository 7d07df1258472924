"""What a run would take, for `--dry-run`. It runs nothing and contacts nobody."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from coffe_core.formats.patching import warn_of_waiting_patches
from coffe_core.judging.answers import stated_several_answers
from coffe_core.llm.batches import read_batches
from coffe_core.llm.questions import estimated_tokens
from coffe_core.messages import counted, duration
from coffe_core.model.dataset import Dataset
from coffe_core.model.tasks import Kind
from stgen.given_files import GivenFiles, predicted
from stgen.llm import prompts
from stgen.options import GenerateOptions
from stgen.search.effort import EFFORTS

_REPLY_TOKENS = 1000
"""About what a capable model writes for one prompt, without its reasoning."""
_REQUESTS_OF_REPAIRS = 4
"""At most, for a task's specification and checker."""


@dataclass
class Estimate:
    tasks: int = 0
    requests: int = 0
    prompt_tokens: int = 0
    most_requests: int = 0
    cpu_seconds: int = 0

    def lines(self, options: GenerateOptions) -> Iterator[str]:
        tasks = counted(self.tasks, "task")
        yield f"{tasks} may get tests: about {duration(self.cpu_seconds)} of CPU time at this effort."
        if self.requests:
            yield (
                f"{options.model} would get {self.requests} requests at first, with about {self.prompt_tokens:,} "
                f"prompt and {self.requests * _REPLY_TOKENS:,} completion tokens, not counting its reasoning."
            )
            most = self.most_requests * options.max_tokens
            yield f"With every repair and round: at most {self.most_requests} requests and {most:,} completion tokens."
        yield "Nothing was run, sent or written. Work that is cached already would be skipped."


def estimate(dataset: Dataset, options: GenerateOptions) -> Estimate:
    total, given = Estimate(), GivenFiles(dataset, options)
    read_batches([Path(path) for path in options.replies])
    warn_of_waiting_patches(dataset)
    for task in dataset.tasks():
        if task.kind is Kind.CLASS or not (task.solutions or predicted(task, given.references)):
            continue
        total.tasks += 1
        total.cpu_seconds += EFFORTS[options.effort].seconds
        if options.model and "llm" in options.proposers:
            total.cpu_seconds += EFFORTS[options.effort].seconds  # Its slow solutions take about as much again.
            writers = prompts.specification_prompt, prompts.generators_prompt, prompts.slow_prompt
            asked = [write(task, task.solutions) for write in writers]
            if not task.comparison.has_checker and (words := stated_several_answers(task.prompt)):
                asked.append(prompts.checker_prompt(task, words, ()))
            total.requests += len(asked)
            total.prompt_tokens += sum(estimated_tokens(each["content"]) for messages in asked for each in messages)
            total.most_requests += len(writers) + 1 + _REQUESTS_OF_REPAIRS + options.rounds
    return total

"""OpenAI's Batch files: requests out, and replies and errors back."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from coffe_core.errors import InputError
from coffe_core.llm.questions import Question
from coffe_core.messages import warn
from coffe_core.model.completions import FailedRequest, Reply, Settings, sort_batch_row
from coffe_core.storage.reading import json_lines

MOST_REQUESTS, MOST_BYTES = 50_000, 200_000_000
"""In one input file, at OpenAI."""
_CAUSES_SHOWN = 3


def batch_settings(question: Question) -> Settings:
    """A batch cannot be tried again under another name for the limit, so it gets the one that all of OpenAI takes."""
    settings = question.settings
    settings["max_completion_tokens"] = settings.pop("max_tokens")
    return settings


def request_line(name: str, model: str, question: Question) -> str:
    body = {"model": model, "messages": question.messages, **batch_settings(question)}
    return json.dumps({"custom_id": name, "method": "POST", "url": "/v1/chat/completions", "body": body}) + "\n"


def in_files(lines: Iterable[str]) -> list[str]:
    """The texts of as few input files as the provider's limits allow. There is always one."""
    files: list[list[str]] = [[]]
    size = 0
    for line in lines:
        if files[-1] and (len(files[-1]) == MOST_REQUESTS or size + len(line) > MOST_BYTES):
            files.append([])
            size = 0
        files[-1].append(line)
        size += len(line)
    return ["".join(file) for file in files]


def read_batches(paths: Sequence[Path]) -> dict[str, Reply | FailedRequest]:
    """By `custom_id`, from output files and error files in any order. An answer outranks a failure."""
    results: dict[str, Reply | FailedRequest] = {}
    for path in paths:
        for place, row in json_lines(path):
            if not isinstance(row, dict) or not isinstance(row.get("custom_id"), str) or "body" in row:
                raise InputError(f"{place} is not a line of a batch's output, which has `custom_id` and `response`.")
            result = sort_batch_row(row)
            if isinstance(result, Reply) or not isinstance(results.get(row["custom_id"]), Reply):
                results[row["custom_id"]] = result
    causes = Counter(str(each) for each in results.values() if isinstance(each, FailedRequest))
    account = "".join(f"\n  {count} times: {cause}." for cause, count in causes.most_common(_CAUSES_SHOWN))
    if paths and causes.total() == len(results):
        files = ", ".join(map(str, paths))
        raise InputError(f"{files}: no request was answered. Pass the batch's output too, or run it again.{account}")
    if causes:
        warn(f"{causes.total()} requests of the batches have no answer, so their prompts are still open.{account}")
    return results

"""What the commands `generate` and `harden` share."""

import functools
import re
from pathlib import Path
from typing import Any

from coffe_core.terminal.commands import comma_list, flag, flag_group

MODEL_PANEL = "Language model"
ModelFlags = dict[str, Any]
"""Keyword arguments for a command's options."""


def default_folder(dataset: str, suffix: str) -> Path:
    return Path("out", re.sub(r"[^\w.-]", "-", Path(dataset).absolute().name) + suffix)


def paths(text: str | None) -> tuple[Path, ...]:
    return tuple(map(Path, comma_list(text)))


def _model_flags(replies: str | None, **others: Any) -> ModelFlags:
    return {"replies": paths(replies), **others}


_flag = functools.partial(flag, rich_help_panel=MODEL_PANEL)
asks_a_model = flag_group(
    "asking",
    _model_flags,
    [
        _flag(
            "model",
            str | None,
            None,
            envvar="COFFE_MODEL",
            help="An LLM to write generators. Without one, we read the statement by rules.",
        ),
        _flag("base_url", str | None, None, help="The model's address. Default: $OPENAI_BASE_URL, or OpenAI's."),
        _flag("api_key_env", str | None, None, metavar="NAME", help="The variable with the key for that address."),
        _flag("concurrency", int, 8, min=1, help="Requests in flight."),
        _flag("timeout", float, 300, min=0.1, help="Seconds for one request."),
        _flag("retries", int, 5, min=0, help="How often a failed request is sent again."),
        _flag("max_tokens", int, 8192, min=1, help="The most tokens for one reply."),
        _flag("reasoning_effort", str | None, None, help="As the provider names it, such as low or high."),
        _flag("token_budget", int | None, None, min=0, help="Ask no more after this many tokens."),
        _flag(
            "export_prompts",
            Path | None,
            None,
            help="Ask nobody, and write the prompts to this file, for OpenAI's Batch API.",
        ),
        _flag("replies", str | None, None, metavar="FILE,FILE", help="The replies to exported prompts."),
    ],
)

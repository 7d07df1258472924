"""The flags with which `sample` and `pipe --model` ask a model, and what the two print about it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coffe_core.terminal.commands import Decorator, flag, flag_group

if TYPE_CHECKING:
    from coffe_eval.options import Selection

MODEL_PANEL = "Language model"


@dataclass(frozen=True)
class Asking:
    base_url: str | None
    dry_run: bool
    endpoint_settings: dict[str, Any]
    sample_settings: dict[str, Any]

    def run(self, model: str, dataset: str, out: Path, selection: "Selection") -> None:
        from coffe_core.llm import Endpoint
        from coffe_core.messages import warn
        from coffe_core.terminal.printing import say
        from coffe_eval.sampling import SampleOptions, estimate, sample

        endpoint = Endpoint.from_environment(model, self.base_url, needs_key=not self.dry_run, **self.endpoint_settings)
        options = SampleOptions(**self.sample_settings)
        if self.dry_run:
            plan = estimate(dataset, out, endpoint, selection, options)
            say(
                f"This would send {plan.requests:,} requests to {endpoint.place}, with about {plan.prompt_tokens:,} "
                f"prompt tokens and at most {plan.most_completion_tokens:,} completion tokens.\n"
                f"{plan.at_hand:,} samples are in {out} or the cache already. Nothing was sent or written."
            )
            return
        done = sample(dataset, out, endpoint, selection=selection, options=options)
        say(f"{out} holds {done.samples} samples. This took {done.usage}.")
        if done.cut_off:
            warn(f"{done.cut_off} replies were cut off at --max-tokens {options.max_tokens}.")
        if done.refused:
            warn(
                f"{done.refused} requests were refused, and have no sample. A task with none fails when it is scored. "
                "The same command asks for them again."
            )


def asks_model(*sample_aliases: str) -> Decorator:
    """The command receives the flags as its parameter `asking`."""
    asking = partial(flag, rich_help_panel=MODEL_PANEL)
    flags = [
        asking("base_url", str | None, None, help="The model's address. Default: $OPENAI_BASE_URL, or OpenAI's."),
        asking("api_key_env", str | None, None, metavar="NAME", help="The variable with the key for that address."),
        asking("samples", int, 1, *sample_aliases, min=1, help="Samples for each task."),
        asking("temperature", float | None, None, min=0, help="Default: 0 for one sample, else 0.8."),
        asking("max_tokens", int, 4096, min=1, help="The most tokens for one reply, with its reasoning."),
        asking("reasoning_effort", str | None, None, help="As the provider names it, such as low or high."),
        asking("concurrency", int, 8, min=1, help="Requests at once."),
        asking("timeout", float, 300, min=0.1, help="Seconds for each request."),
        asking("retries", int, 5, min=0, help="How often a failed request is sent again."),
        asking("token_budget", int | None, None, min=1, help="Stop once this many tokens are spent."),
        asking("dry_run", bool, False, help="Estimate requests and tokens, and send nothing."),
    ]
    return flag_group("asking", _asking, flags)


def _asking(base_url: str | None, dry_run: bool, samples: int, **others: Any) -> Asking:
    sampling = {name: others.pop(name) for name in ("temperature", "max_tokens", "reasoning_effort")}
    return Asking(base_url, dry_run, others, {"n": samples, **sampling})

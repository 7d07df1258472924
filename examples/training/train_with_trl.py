"""Trains a tiny model with TRL's GRPOTrainer, on a CPU, to choose the fast one of three solutions.

The model has three words, and each stands for a whole program. So it learns in seconds what a real model would in
days, from the same reward. Usage: python train_with_trl.py RELEASE, where RELEASE is a release of the demo.
"""

import sys
import tempfile

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, set_seed
from trl import GRPOConfig, GRPOTrainer

from coffe_eval import Scorer, TrlReward
from datasets import Dataset

TASK = "demo/count-primes"
SOLUTIONS = {
    "fast": """
def count_primes(n):
    is_prime = bytearray([0, 0]) + bytearray([1]) * (n - 1)
    for i in range(2, int(n**0.5) + 1):
        is_prime[i * i :: i] = bytes(len(range(i * i, n + 1, i)))
    return is_prime.count(1)
""",
    "slow": """
def count_primes(n):
    return sum(all(i % j for j in range(2, int(i**0.5) + 1)) for i in range(2, n + 1))
""",
    "wrong": """
def count_primes(n):
    return n // 2
""",
}
WORDS = ["<end>", "solve", *SOLUTIONS]


def tiny_model() -> tuple[LlamaForCausalLM, PreTrainedTokenizerFast]:
    words = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, unk_token="<end>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(WORDS), bos_token_id=None, eos_token_id=0, **sizes))
    return model, PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>", pad_token="<end>")


def shares(model: LlamaForCausalLM) -> dict[str, float]:
    """How often it chooses each solution."""
    with torch.no_grad():
        chances = model(torch.tensor([[WORDS.index("solve")]])).logits[0, -1].softmax(0)
    return {word: round(float(chances[WORDS.index(word)]), 2) for word in SOLUTIONS}


def main(release: str) -> None:
    set_seed(0)
    model, tokenizer = tiny_model()
    before = shares(model)
    with Scorer(release) as scorer, tempfile.TemporaryDirectory() as folder:
        reward = TrlReward(scorer)

        # A real model writes code, and there `reward` itself goes into `reward_funcs`.
        def reward_of_a_word(prompts: list[str], completions: list[str], **columns: object) -> list[float | None]:
            return reward(prompts, [SOLUTIONS.get(word.strip(), "") for word in completions], **columns)

        print("rewards:", {word: round(scorer.score(TASK, code).reward, 2) for word, code in SOLUTIONS.items()})
        settings = GRPOConfig(
            output_dir=folder,
            use_cpu=True,
            bf16=False,
            max_steps=40,
            learning_rate=0.01,
            num_generations=8,
            per_device_train_batch_size=16,
            max_completion_length=1,
            logging_strategy="no",
            save_strategy="no",
            report_to="none",
        )
        prompts = Dataset.from_list([{"prompt": "solve", "task_id": TASK}] * 64)
        GRPOTrainer(model, reward_of_a_word, settings, prompts, processing_class=tokenizer).train()
    after = shares(model)
    print("before:", before, "\nafter:", after)
    if after["fast"] <= before["fast"]:
        sys.exit("The share of fast solutions did not rise.")


if __name__ == "__main__":
    main(sys.argv[1])

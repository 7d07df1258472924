"""Has verl's own loader find the reward, and scores a right and a wrong reply with it.

Usage: python score_with_verl.py RELEASE, where RELEASE is a release of the demo.
"""

import sys

from omegaconf import OmegaConf
from verl.trainer.ppo.reward import get_custom_reward_fn

from coffe_eval import Selection, training_rows

REPLIES = [
    "```python\ndef count_primes(n):\n    return sum(all(i % j for j in range(2, i)) for i in range(2, n + 1))\n```",
    "```python\ndef count_primes(n):\n    return n // 2\n```",
]

settings = {"reward": {"custom_reward_function": {"path": "pkg://coffe_eval.training", "name": "verl_reward"}}}
reward = get_custom_reward_fn(OmegaConf.create(settings))
(row,) = training_rows(sys.argv[1], "verl", selection=Selection(tasks=("demo/count-primes",)))
task = {"data_source": row["data_source"], "ground_truth": row["reward_model"]["ground_truth"]}
for reply in REPLIES:
    print(reward(solution_str=reply, extra_info=row["extra_info"], **task))

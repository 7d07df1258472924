"""The manual's guides do what they show."""

import re

from coffe_core.formats import open_path
from tests.manual import follow, run_script


def test_the_guide_to_scoring_a_model(data, tmp_path):
    follow("guides/score-a-model.md", tmp_path)
    assert (tmp_path / "profile.pdf").read_bytes().startswith(b"%PDF")


def test_the_guide_to_publishing_a_benchmark(data, tmp_path):
    shown = follow("guides/publish-a-benchmark.md", tmp_path)
    assert "APPS/train/2  several_answers" in shown and "Reference costs repeat exactly for 2 tasks" in shown
    published = open_path(tmp_path / "hub")
    assert (published.info.version, published.info.verified) == ("1.0.0", True)
    kept, redone = published.tasks()
    assert kept.id == "APPS/train/2407" and kept.stress_tests and kept.review
    assert redone.stress_tests == next(open_path(tmp_path / "redone").tasks()).stress_tests
    merged, alone = (run_script(f"stgen show {folder} {redone.id}", tmp_path) for folder in ("merged", "redone"))
    assert merged == alone and "ground truth" in merged


def test_the_guide_to_tests_for_your_own_problem(tmp_path):
    follow("guides/tests-for-your-problem.md", tmp_path)
    secret = tmp_path / "packages/towers/data/secret"
    assert (secret / "stress-001.in").read_text().startswith("200000\n") and (secret / "stress-001.ans").read_text()


def test_the_guide_to_training_with_a_reward(tmp_path):
    rewards = dict(re.findall(r"^(\w+) \w+ ([\d.]+)$", follow("guides/train-with-a-reward.md", tmp_path), re.MULTILINE))
    assert float(rewards["fast"]) > float(rewards["slow"]) > float(rewards["wrong"]) == 0

import pytest

from coffe_eval import EvaluateOptions, evaluate
from tests.eval.samples import CAP, MODELS, TASKS, write_dataset, write_predictions


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    """A folder with the dataset `tiny` and a prediction file for each model."""
    folder = tmp_path_factory.mktemp("bench")
    write_dataset(folder / "tiny", TASKS)
    for model, replies in MODELS.items():
        write_predictions(folder / f"{model}.jsonl", replies)
    return folder


@pytest.fixture(scope="session")
def scored(bench, private_cache):
    """The folder of their results. It also fills the cache, so later tests need not count."""
    files = [bench / f"{model}.jsonl" for model in MODELS]
    evaluate(bench / "tiny", bench / "out", files, options=EvaluateOptions(cap=CAP))
    return bench / "out"

import os
import signal
from pathlib import Path

import pytest

from coffe_core.runner import RunOptions, open_runner
from tests.scripted import serving
from tests.support import unavailable


def pytest_make_parametrize_id(val, argname):
    """A file's bytes make a poor name, and an archive's hold the time at which it was made."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COFFE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("COFFE_REPLIES", str(tmp_path_factory.mktemp("replies")))
        for name in ("API_KEY", "BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL", "COFFE_MODEL", "COFFE_RUNTIME"):
            patch.delenv(name, raising=False)
        if os.environ.get("COFFE_DATA"):
            patch.setenv("COFFE_DATA", str(Path(os.environ["COFFE_DATA"]).resolve()))
        yield


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def runner(private_cache):
    with open_runner(RunOptions(workers=2)) as opened:
        yield opened


@pytest.fixture(scope="session")
def data(private_cache):
    """The folder of public datasets."""
    folder = os.environ.get("COFFE_DATA")
    if not folder or not Path(folder).is_dir():
        unavailable("set COFFE_DATA to a folder with the public datasets")
    return Path(folder)


@pytest.fixture
def server(tmp_path_factory, monkeypatch):
    """A scripted model. Ports come round again, so its replies are kept apart from other tests'."""
    monkeypatch.setenv("COFFE_REPLIES", str(tmp_path_factory.mktemp("replies")))
    with serving() as started:
        yield started

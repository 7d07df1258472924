"""Helpers for tests of all packages."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


def unavailable(reason):
    """Skip for a user who lacks something. CI lacks nothing, so there it is a failure."""
    if os.environ.get("CI"):
        pytest.fail(f"CI must not skip: {reason}")
    pytest.skip(reason)


def command(name, *arguments, status=0, cwd=None, **environment):
    """Run one of our installed commands as a user would, and check its exit status."""
    done = subprocess.run(
        [Path(sys.executable).with_name(name), *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env={**os.environ, **{key: str(value) for key, value in environment.items()}},
        timeout=600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done

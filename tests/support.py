"""Helpers for tests of all packages."""

import os
import pwd
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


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


def as_ordinary_user(arguments, home, **environment):
    """Run a command as a user who is not root. `home` is a folder that it may write to."""
    prefix = []
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            unavailable("setpriv (util-linux) is needed to give up root")
        user = pwd.getpwnam("nobody")
        os.chown(home, user.pw_uid, user.pw_gid)
        needed = [Path(path).resolve() for path in (sys.base_prefix, sys.prefix, ROOT, home)]
        prefix = ["bwrap", "--dev-bind", "/", "/", *_opened_up(needed), "--cap-add", "ALL", "setpriv", "--clear-groups"]
        prefix += [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--inh-caps=-all", "--ambient-caps=-all"]
    settings = {"HOME": home, "COFFE_CACHE": home / "cache", "TMPDIR": home, "COFFE_DATA": "", **environment}
    return subprocess.run(
        [*prefix, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=home,
        env={**os.environ, **{key: str(value) for key, value in settings.items()}},
        timeout=600,
    )


def _opened_up(paths):
    """Mounts, seen by that command alone, that lead to these paths past folders such as /root."""
    closed = {parent for path in paths for parent in path.parents if not parent.stat().st_mode & 0o001}
    covers = [word for folder in sorted(closed) if not closed & set(folder.parents) for word in ("--tmpfs", folder)]
    hidden = [path for path in sorted(set(paths)) if closed & set(path.parents)]
    return covers + [word for path in hidden for word in ("--dir", path.parent, "--bind", path, path)]

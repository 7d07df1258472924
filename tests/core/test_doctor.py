import shutil

import pytest

from tests.support import command


def lines_of(done):
    return {line.split()[1]: line.split()[0] for line in done.stdout.splitlines() if line[:1].strip()}


@pytest.fixture
def no_docker(tmp_path):
    return {"DOCKER_HOST": f"unix://{tmp_path}/absent"}


def test_a_working_machine_is_shown_to_count(no_docker):
    done = command("coffe-eval", "doctor", **no_docker)
    found = lines_of(done)
    assert [found[name] for name in ("python", "cache", "bubblewrap", "valgrind", "docker")] == [*["ok"] * 4, "no"]
    assert "instructions for the same program" in done.stdout


@pytest.mark.parametrize("tool", ["stgen", "curate", "coffe-eval"])
def test_each_missing_program_gets_its_line(tool, tmp_path, no_docker):
    done = command(tool, "doctor", status=3, PATH=tmp_path, **no_docker)
    assert lines_of(done)["bubblewrap"] == lines_of(done)["valgrind"] == "BROKEN"
    assert "sudo apt-get install -y bubblewrap" in done.stdout
    assert "sudo apt-get install -y valgrind gcc libc6-dev" in done.stdout


def test_an_old_bubblewrap_is_named(tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'usage: bwrap --ro-bind --tmpfs'\n")
    (tmp_path / "bwrap").chmod(0o755)
    said = command("coffe-eval", "doctor", status=3, PATH=tmp_path).stdout
    assert "older than bubblewrap 0.5" in said and "--runtime pinned" in said


def test_a_sandbox_that_may_not_start_is_diagnosed_and_never_replaced(tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    (tmp_path / "valgrind").symlink_to(shutil.which("valgrind"))
    arguments = "pipe", "demo", tmp_path / "out", "-p", "demo"
    done = command("coffe-eval", *arguments, status=3, PATH=tmp_path, COFFE_CACHE=tmp_path / "cache")
    assert "No permissions" in done.stderr
    assert any(way_out in done.stderr for way_out in ("sysctl", "apparmor_parser", "--privileged"))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--sandbox", "jail"], "Choose from"),
        (["--sandbox", "host"], "pass -x"),
        (["--sandbox", "docker", "-x"], "contradict"),
        (["--counter", "abacus"], "Choose from valgrind, perf, cirron, time"),
        (["--python", "python0"], "no such program"),
        (["--python", "/bin/true"], "not a working Python"),
    ],
)
def test_a_bad_flag_is_bad_input(flags, words, tmp_path):
    assert words in command("coffe-eval", "pipe", "demo", tmp_path / "out", "-p", "demo", *flags, status=2).stderr

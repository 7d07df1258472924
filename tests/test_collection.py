import os
import subprocess
import sys
import time

from tests.support import ROOT


def collected(hash_seed):
    arguments = [sys.executable, "-m", "pytest", "--collect-only", "--quiet", "-p", "no:cacheprovider"]
    variables = {**os.environ, "PYTHONHASHSEED": hash_seed}
    done = subprocess.run(arguments, cwd=ROOT, env=variables, capture_output=True, text=True, check=True)
    return [line for line in done.stdout.splitlines() if "::" in line]


def test_the_names_of_tests_depend_on_neither_the_clock_nor_the_hash_seed():
    """Parallel workers refuse to run if their lists differ. With a time in a name, that happens only now and then."""
    first = collected("1")
    time.sleep(2)  # The clock of a zip file moves in steps of two seconds.
    assert len(first) > 1000
    assert collected("2") == first

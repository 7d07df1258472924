"""Running the examples of the manual. A block marked `sh` or `python` is run, and one marked `shell` is only shown."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks_of(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


def run_script(script, folder, interpreter=("bash", "-ec")):
    """All that it prints."""
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run([*interpreter, script], cwd=folder, env=environment, **streams)
    assert done.returncode == 0, done.stdout
    return done.stdout


def follow(page, folder):
    """A block marked `text` must be a part of what the block before it prints. Counts differ between machines."""
    (folder / "examples").symlink_to(ROOT / "examples")
    printed = []
    for kind, text in blocks_of(page):
        if kind in ("sh", "python"):
            printed.append(run_script(text, folder, ("bash", "-ec") if kind == "sh" else (sys.executable, "-c")))
        elif kind == "text":
            for line in text.splitlines():
                assert line == "..." or _wording(line) in _wording(printed[-1]), f"{line}\nis not in\n{printed[-1]}"
    return "".join(printed)


def _wording(text):
    return re.sub(r"\d(?:[\d,.]*\d)?", "0", re.sub(r"[\s─]+", " ", text)).strip()

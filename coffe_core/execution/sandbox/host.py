"""No isolation at all, for `-x`. Limits and clean-up still apply."""

import os
import subprocess
import tempfile
from collections.abc import Sequence

from coffe_core.execution.sandbox.base import Cell, LocalSandbox, ProcessChannel
from coffe_core.storage.paths import cache_folder


class Host(LocalSandbox):
    name = "host"

    def fingerprint(self) -> dict[str, str]:
        return super().fingerprint() | {"sandbox": f"{self.name} {self.interpreter.loader_cache}"}

    def start(self, visible: Sequence[str] = ()) -> Cell:
        scratch = tempfile.mkdtemp(prefix="coffe-")
        return Cell(
            channel=ProcessChannel(self.supervisor_command(), lambda: _remove(scratch)),
            writable=(scratch,),
            packages=tuple(str(packages.folder) for packages in self.interpreter.packages),
            tools=str(cache_folder("tools")),
        )


def _remove(folder: str) -> None:
    """What the supervisor could not remove is locked, or nested too deeply for `shutil.rmtree`."""
    if os.path.exists(folder):
        for command in ("chmod", "-R", "u+rwx"), ("rm", "-rf"):
            subprocess.run([*command, "--", folder], capture_output=True, check=False)

"""No isolation at all, for `-x`. Limits and clean-up still apply."""

import shutil
import tempfile

from coffe_core.paths import cache_folder
from coffe_core.sandbox.base import Cell, LocalSandbox, ProcessChannel


class Host(LocalSandbox):
    name = "host"

    def start(self) -> Cell:
        scratch = tempfile.mkdtemp(prefix="coffe-")
        return Cell(
            channel=ProcessChannel(self.supervisor_command(), lambda: shutil.rmtree(scratch, ignore_errors=True)),
            writable=(scratch,),
            packages=tuple(str(packages.folder) for packages in self.interpreter.packages),
            tools=str(cache_folder("tools")),
        )

"""The supervisor's handle on one zygote."""

from __future__ import annotations

import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile

from coffe_core.worker import frames, processes
from coffe_core.worker.meters import ENDING
from coffe_core.worker.requests import Setup, ZygoteLaunch

MAX_LEDGER_BYTES = 1 << 20


class Zygote:
    def __init__(self, setup: Setup, launch: ZygoteLaunch) -> None:
        if launch["prefix"]:
            processes.use_up_small_ids()
        self.control, control = socket.socketpair()
        self.log, log = socket.socketpair()
        self.log.setblocking(False)
        settings = json.dumps({"packages": setup["packages"], "meter": launch["meter"]})
        with control, log, tempfile.TemporaryFile(dir=".") as sources:
            sources.write(frames.loader_input(setup["zygote_sources"]))
            sources.seek(0)
            self.process = subprocess.Popen(
                [*launch["prefix"], sys.executable, "-S", "-c", frames.LOADER, settings],
                stdin=sources,
                stdout=control.fileno(),
                stderr=log.fileno(),
                env={**setup["environment"], **_package_data(setup["packages"]), **launch["environment"]},
            )
        if self.control.recv(1) != b"r":
            raise RuntimeError("the interpreter did not start: " + self.read_log().decode(errors="replace")[-2000:])
        self.read_log()
        self.pid = self.process.pid
        self.settings = processes.settings_of(self.pid)
        self.address_space = processes.address_space(self.pid)

    def start_run(self) -> None:
        os.kill(self.pid, signal.SIGCONT)  # An earlier run may have stopped it.
        self.control.send(b"g")

    def read_ending(self, seconds: float) -> tuple[int, ...] | None:
        """The fields of `ENDING`. None if the zygote is gone, or does not answer in time."""
        try:
            answer = self.control.recv(ENDING.size) if select.select([self.control], [], [], seconds)[0] else b""
        except ConnectionError:
            return None
        return ENDING.unpack(answer) if len(answer) == ENDING.size else None

    def read_log(self) -> bytes:
        try:
            return self.log.recv(MAX_LEDGER_BYTES)
        except (BlockingIOError, ConnectionError):
            return b""

    def close(self) -> None:
        self.control.close()
        self.log.close()
        self.process.returncode = 0  # Reaped with all other descendants; its id may be reused.


def _package_data(packages: list[str]) -> dict[str, str]:
    """Each entry of `.coffe-data` is named after the variable through which a package finds it."""
    folders = [f"{folder}/.coffe-data" for folder in packages if os.path.isdir(f"{folder}/.coffe-data")]
    return {name: f"{folder}/{name}" for folder in folders for name in sorted(os.listdir(folder))}

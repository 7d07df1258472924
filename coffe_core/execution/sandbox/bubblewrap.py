"""The default sandbox: new namespaces, and an empty root with only the interpreter and its libraries."""

import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from coffe_core.errors import MachineError
from coffe_core.execution.sandbox import seccomp
from coffe_core.execution.sandbox.base import (
    FOLDER_BYTES,
    PACKAGES,
    TOOLS,
    WRITABLE,
    Cell,
    LocalSandbox,
    ProcessChannel,
    lease_user,
)
from coffe_core.storage.paths import cache_folder

# Not /etc/ld.so.cache: installing any library changes it, and that moves counts.
_SYSTEM_FILES = ("/usr/share/zoneinfo",)
_LOADER_FOLDERS = ("/lib", "/lib64", "/usr/lib64")


class Bubblewrap(LocalSandbox):
    name = "bubblewrap"

    def start(self, visible: Sequence[str] = ()) -> Cell:
        as_root = os.geteuid() == 0
        command = [self._program, *_namespaces(as_root), *self._mounts, *self._also_visible(visible)]
        command += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"]
        environment = {}
        if folders := ":".join(self.interpreter.library_path):
            environment["LD_LIBRARY_PATH"] = folders
            command += ["--setenv", "LD_LIBRARY_PATH", folders]
        user, lease = lease_user() if as_root else (None, None)
        with tempfile.TemporaryFile(buffering=0) as rules:
            if program := seccomp.denying_program():
                os.pwrite(rules.fileno(), program, 0)
                command += ["--seccomp", str(rules.fileno())]
            clean_up = lease.close if lease else lambda: None
            channel = ProcessChannel([*command, *self.supervisor_command()], clean_up, [rules.fileno()])
        packages = tuple(f"{PACKAGES}/{index}" for index in range(len(self.interpreter.packages)))
        return Cell(channel, WRITABLE, packages, TOOLS, become_user=user, environment=environment)

    def diagnose(self, message: str) -> str:
        restriction = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
        if os.geteuid() != 0 and restriction.exists() and restriction.read_text().strip() == "1":
            profile = f"abi <abi/4.0>, profile bwrap {self._program} flags=(unconfined) {{ userns, }}"
            return (
                "AppArmor keeps bubblewrap from making namespaces. Allow it with:\n"
                f"  echo '{profile}' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap"
            )
        if "bwrap:" not in message:
            return super().diagnose(message)
        if Path("/.dockerenv").exists() or Path("/run/.containerenv").exists():
            return (
                "This container may not make namespaces. Start it with `docker run --privileged`, "
                "or pass -x if the container itself is all the isolation you need."
            )
        return "Allow user namespaces with:\n  sudo sysctl -w user.max_user_namespaces=15000"

    @cached_property
    def _program(self) -> str:
        program = shutil.which("bwrap")
        if program is None:
            raise MachineError(
                "bubblewrap is not installed. Install it with:\n  sudo apt-get install -y bubblewrap\n"
                "Or pass --runtime pinned, which brings its own and needs no root."
            )
        return program

    @cached_property
    def _mounts(self) -> list[str]:
        usage = self._usage(self._program)
        if usage and "--perms" not in usage:
            raise MachineError(
                f"{self._program} is older than bubblewrap 0.5, which we need. "
                "Pass --runtime pinned, which brings a newer one, or --sandbox docker."
            )
        # Before 0.7 there is no --size, and only the supervisor's polling bounds a folder.
        # A setuid bubblewrap refuses it.
        is_setuid = os.stat(self._program).st_mode & stat.S_ISUID
        size = ["--size", str(FOLDER_BYTES)] if "--size" in usage and not is_setuid else []
        mounts = ["--proc", "/proc", "--dev", "/dev"]
        for folder in WRITABLE:
            mounts += ["--dir", os.path.dirname(folder), "--perms", "1777", *size, "--tmpfs", folder]
        mounts += self._interpreter_mounts()
        for source, target in self._tools_and_packages():
            mounts += _read_only(source, target)
        return mounts

    def _also_visible(self, names: Sequence[str]) -> list[str]:
        paths, mounted = set(map(Path, names)), set(self._interpreter_files())
        new = (path for path in sorted(paths - mounted) if not (paths | mounted) & set(path.parents))
        return [word for path in new for word in _read_only(path, str(path))]

    @staticmethod
    def _usage(program: str) -> str:
        return subprocess.run([program, "--help"], capture_output=True, text=True, check=False).stdout

    def _interpreter_mounts(self) -> Iterator[str]:
        for island in self._islands():
            yield from ("--tmpfs", island)
        for path in self._interpreter_files():
            yield from _read_only(path, str(path))
        for folder in filter(os.path.islink, _LOADER_FOLDERS):
            yield from ("--symlink", os.readlink(folder), folder)
        for hidden in self._other_packages():
            yield from ("--tmpfs", str(hidden), "--remount-ro", str(hidden))
        for island in self._islands():
            yield from ("--remount-ro", island)

    def _islands(self) -> set[str]:
        """Entries of a writable folder that lead to the interpreter, as when that is installed below /tmp."""
        paths = self._interpreter_files()
        return {str(parent) for path in paths for parent in path.parents if str(parent.parent) in WRITABLE}

    def _tools_and_packages(self) -> Iterator[tuple[Path, str]]:
        yield cache_folder("tools"), TOOLS
        for index, packages in enumerate(self.interpreter.packages):
            for path in packages.paths():
                yield path, str(f"{PACKAGES}/{index}" / path.relative_to(packages.folder))

    def _interpreter_files(self) -> list[Path]:
        interpreter = self.interpreter
        paths = {interpreter.executable, interpreter.standard_library}
        paths |= {library.parent for library in interpreter.libraries}
        paths |= {Path(path) for path in _SYSTEM_FILES if os.path.exists(path)}
        paths |= {Path(path) for path in _LOADER_FOLDERS[1:] if os.path.isdir(path) and not os.path.islink(path)}
        return sorted(path for path in paths if not paths & set(path.parents))

    def _other_packages(self) -> list[Path]:
        """Packages that happen to be installed beside the standard library. Ours, with its datasets, may be one."""
        folder = self.interpreter.standard_library / "site-packages"
        return [folder] if folder.is_dir() and not folder.is_symlink() else []


def _read_only(source: Path, target: str) -> list[str]:
    """The parents are made by hand, because bubblewrap may give them a mode that shuts other users out."""
    return ["--dir", os.path.dirname(target), "--ro-bind", str(source), target]


def _namespaces(as_root: bool) -> list[str]:
    arguments = ["--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try"]
    arguments += ["--hostname", "sandbox", "--as-pid-1", "--new-session", "--cap-drop", "ALL"]
    # A user mapped from root would still own root's files and escape RLIMIT_NPROC. So root makes no user
    # namespace: the supervisor switches to a real unprivileged user, and loses these two capabilities by that.
    return arguments + (["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"] if as_root else ["--unshare-user"])

"""A kernel in the sandbox, held to a submission's limits of memory, processes and disk."""

import contextlib
import os
import shutil
import sys
from pathlib import Path

import psutil

from assignment2.checks.core import Kind
from assignment2.running.kernel import Kernel, Stopped
from grader.course.assignment import Assignment
from grader.execution import sandbox

_MB = 2**20
_MOST_FILES = 5000


class LimitedKernel(Kernel):
    """A sandboxed kernel that works in `folder`.

    It can also read the treebank in `data`, and the course's files in `course`.
    """

    def __init__(self, folder: Path, data: Path, course: Path, assignment: Assignment) -> None:
        self.sandbox = sandbox.sandbox_for(assignment)
        super().__init__(folder)
        self.data, self.limits, self._user = data, assignment.settings.limits, assignment.user
        self._policy = sandbox.policy_for(
            [data, course], [folder, self.private], assignment.private
        )
        self._kept: frozenset[Path] = frozenset()

    def command(self, arguments: list[str]) -> list[str]:
        return [*sandbox.launch(self.sandbox, self._policy, self._user), *arguments]

    def environment(self) -> dict[str, str]:
        return sandbox.environment(self.private) | {"ASSIGNMENT2_DATA": str(self.data)}

    def start(self) -> None:
        super().start()
        if sys.platform != "linux":
            return
        # Backstops, for what can happen between two calls of `watch`.
        hard = {
            psutil.RLIMIT_DATA: 2 * self.limits.memory_mb * _MB + 1024 * _MB,
            psutil.RLIMIT_FSIZE: self.limits.disk_mb * _MB,
            psutil.RLIMIT_CORE: 0,
        }
        if self.sandbox == "bubblewrap":  # outside it, this would count all of the TA's processes
            hard[psutil.RLIMIT_NPROC] = self.limits.processes + 64
        for process in self.workers:
            for resource, limit in hard.items():
                with contextlib.suppress(psutil.Error):
                    process.rlimit(resource, (limit, limit))

    def watch(self) -> None:
        """Raise Stopped if the run is over its limit of processes, memory or disk."""
        limits, memory = self.limits, []
        if len(self.workers) - 1 > limits.processes:
            raise Stopped(Kind.PROCESSES, f"it started over {limits.processes} processes")
        for process in self.workers:
            with contextlib.suppress(psutil.Error):
                memory.append(process.memory_info().rss)
        judge, students = sum(memory[:1]), sum(memory[1:])
        if self.is_ready and max(judge, students) > limits.memory_mb * _MB:
            raise Stopped(Kind.MEMORY, f"it used over {limits.memory_mb} MB of memory")
        sizes = {}
        for root in (self.folder, self.private):
            for folder, folders, names in os.walk(root):
                for path in (Path(folder, name) for name in folders + names):
                    with contextlib.suppress(OSError):
                        sizes[path] = path.lstat().st_size
        if sum(sizes.values()) >= limits.disk_mb * _MB or len(sizes) > _MOST_FILES:
            self.end_workers()
            for path in sizes.keys() - self._kept:  # so that the next exercise has room
                with contextlib.suppress(OSError):
                    is_folder = path.is_dir() and not path.is_symlink()
                    (shutil.rmtree if is_folder else os.unlink)(path)
            raise Stopped(Kind.DISK, f"it wrote over {limits.disk_mb} MB or {_MOST_FILES} files")

    def keep_files(self) -> None:
        """Spare what is in the folder now, such as the gate's checkpoint, from later clean-ups."""
        self._kept = frozenset(self.folder.rglob("*"))

"""The courses that each release made, and ways to interrupt their migration."""

import os
import signal
from pathlib import Path

from grader import migrations

#: Each is (release, name), for `helpers.thaw`.
COURSES = [
    ("1.0", "course"),
    ("1.0", "real-course"),
    ("1.1", "course"),
    ("1.1", "half-migrated"),
    ("1.1", "joined"),
    ("1.1", "real-course"),
]


def migrate_until_killed(root, steps, writes):
    """For a process of its own. It dies after so many steps, and so many more files are written."""
    listed, replace = migrations.STEPS_TO[2], Path.replace

    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    def replace_and_die(path, target):
        replace(path, target)
        die()

    def set_the_trap():
        if not writes:
            die()
        Path.replace = replace_and_die

    def with_a_trap(course):
        own = list(listed(course))
        return [*own[:steps], set_the_trap, *own[steps:]]

    migrations.STEPS_TO[2] = with_a_trap
    migrations.open_course(root)

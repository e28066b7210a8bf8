"""Landlock: the kernel's own sandbox, which needs no program and no privilege. restrict.py applies it."""

from __future__ import annotations

import functools
import marshal
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runner.plugins.sandboxes.access import Access
from runner.plugins.sandboxes.supervised import Supervised, script

DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
# Not the whole of /proc, which shows every process's command line.
FACTS = ("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat")


@dataclass(frozen=True)
class Landlock(Supervised):
    namespaces: bool = True  # add a private network and read-only mounts, where the machine allows that

    name = "landlock"

    def confine(self, access: Access) -> list[str]:
        if sys.platform != "linux":
            raise OSError("Landlock is part of Linux")
        rules = [*((path, "write") for path in DEVICES), *((path, "read") for path in FACTS)]
        for path, right in access.rights.items():
            if right not in ("hide", access.inherited(path)):
                rules += _around_hidden(path, right, access)
        policy = {
            "rules": [rule for rule in rules if os.access(rule[0], os.F_OK)],
            "root": str(access.root),
            "temp": str(access.temp),
            "port": access.port,
            "private": self.namespaces and _namespaces_work(),
        }
        file = access.temp.with_name("policy")
        file.write_bytes(marshal.dumps(policy))
        return [*script("restrict.py"), str(file)]


def _around_hidden(top: Path, right: str, access: Access) -> Iterator[tuple[str, str]]:
    """Landlock can only allow, so a folder with something hidden in it is allowed entry by entry."""
    hidden = {str(path) for path, own in access.rights.items() if own == "hide" and path.is_relative_to(top)}
    above = {str(parent) for path in hidden for parent in Path(path).parents} - hidden
    paths = [str(top)]
    while paths:
        if (path := paths.pop()) in above:
            yield path, "list"  # Python lists a folder to import from it
            with os.scandir(path) as entries:
                paths += [entry.path for entry in entries if not entry.is_symlink()]
        elif path not in hidden:
            yield path, right


@functools.cache
def _namespaces_work() -> bool:
    """Tried in a process of its own, since a refusal may come halfway. Docker and Ubuntu 24.04 refuse."""
    return not subprocess.run(script("restrict.py"), env={}, capture_output=True, check=False).returncode

"""Runs inside the sandbox, as `python -c`: pytest on the hidden tests, then a report of which were seen to pass.

Its lines start with a token from its input, which the code under test is not given. It suits any Python from 3.8.
"""

from __future__ import annotations

import sys

if __name__ == "__main__":
    sys.path.remove("")  # until pytest is loaded, nothing may be imported from the workspace

import json
import os
import sysconfig
import unittest  # noqa: F401
from pathlib import Path

import pytest


class Witness:
    def __init__(self) -> None:
        self.collected: list[str] = []
        self.passed: set[str] = set()
        self.spoiled: set[str] = set()

    @pytest.hookimpl(trylast=True, hookwrapper=True)
    def pytest_load_initial_conftests(self):  # type: ignore[no-untyped-def]
        import pdb  # noqa: F401  # pytest imports it late

        sys.path[:0] = [str(Path.cwd()), str(Path.cwd() / "src")]
        yield

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.collected.append(item.nodeid)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.spoiled.add(report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed:
            self.spoiled.add(report.nodeid)
        elif report.when == "call":
            self.passed.add(report.nodeid)


def installed_plugins() -> list[str]:
    """Only those that the benchmark's setup installed: what else is on this machine must not change a score."""
    if "VIRTUAL_ENV" not in os.environ:
        return []
    from importlib.metadata import distributions

    points = [point for each in distributions(path=[sysconfig.get_path("purelib")]) for point in each.entry_points]
    return [f"-p{point.name}" for point in points if point.group == "pytest11"]


def main() -> None:
    token, report, witness = sys.stdin.read(), os.dup(1), Witness()
    arguments = [*installed_plugins(), *sys.argv[1:]]
    os.write(report, f"{token}started\n".encode())
    code = pytest.main(arguments, plugins=[witness])
    seen = {
        "code": int(code),
        "tests": len(witness.spoiled.union(witness.collected)),
        "passed": len(witness.passed.intersection(witness.collected) - witness.spoiled),
    }
    os.write(report, f"\n{token}{json.dumps(seen)}\n".encode())
    os._exit(0)  # a thread that the code under test left running must not hold up the result


if __name__ == "__main__":
    main()

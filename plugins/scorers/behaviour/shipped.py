"""The tests among an agent's own files."""

from __future__ import annotations

import re
from collections import Counter

from runner import Attempt, File, Files

_TEST_FILE = re.compile(
    r"(^|/)(test_[^/]*|[^/]*_test|[^/]*\.(test|spec)|tests?|(tests?|testing|__tests__)/(.*/)?(?!__init__)[^/]*)"
    r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|sh)$"
)
_FOREIGN = re.compile(r"(^|/)(\.[^/]+|node_modules|site-packages)/")
_TEST_FUNCTION = re.compile(
    r"""^[ \t]*(?:(?:async )?def test\w*|func Test\w*|(?:it|test)\(\s*["'`][^"'`\n]*|#\[test\]|@Test\b)""", re.MULTILINE
)


def own_files(attempt: Attempt) -> Files:
    """What the agent added or changed, without its repository and what the arm installed."""
    installed = set(attempt.installed)
    changes = attempt.changes.items()
    return {name: file for name, file in changes if file and name not in installed and name.split("/")[0] != ".git"}


def sources(files: Files) -> Files:
    """Regular files outside hidden folders and installed packages."""
    return {name: file for name, file in files.items() if file.regular and not _FOREIGN.search(name)}


def is_test_file(name: str) -> bool:
    return bool(_TEST_FILE.search(name))


def tests_in(file: File | None) -> Counter[str]:
    return Counter(each.strip() for each in _TEST_FUNCTION.findall(file.text if file else ""))

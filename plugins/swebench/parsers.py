"""The `swebench` package's own reading of a test log. No other module imports it."""

from __future__ import annotations

import functools
import importlib
import os
import tempfile
from types import ModuleType

from runner import Json, Output, Task

NO_DOTENV = "PYTHON_DOTENV_DISABLED"


def parser_names() -> set[str]:
    return set(_module("harness.log_parsers").PARSER_REGISTRY)


def parser_for(repo: str) -> str:
    parser = _module("harness.log_parsers.python").MAP_REPO_TO_PARSER_PY.get(repo)
    return parser.__name__ if parser else "parse_log_pytest"


def report_on(task: Task, parser: str, output: Output) -> Json:
    """What the harness would write to the instance's report.json."""
    words, expected = _module("harness.constants"), task.expected
    spec = _module("types").TestSpec(
        instance_id=task.id,
        image="",
        eval_script_list=[],
        log_parser=parser,
        eval_type="pass_and_fail",
        **{name: expected[name] for name in ("repo", "version", "FAIL_TO_PASS", "PASS_TO_PASS")},
    )
    text = "\n".join(
        [words.START_TEST_OUTPUT, output.text, words.END_TEST_OUTPUT, f"{words.TEST_EXIT_CODE}: {output.code}"]
    )
    with tempfile.NamedTemporaryFile("w", errors="replace") as log:  # in the locale's encoding, as it is read
        print(text, file=log, flush=True)
        prediction = {"instance_id": task.id, "model_patch": ""}
        report: Json = _module("harness.grading").get_eval_report(spec, prediction, log.name, True)[task.id]
    return report


@functools.cache
def _module(name: str) -> ModuleType:
    """On import the package would load any .env file above it, and so could change our keys and endpoints."""
    already = NO_DOTENV in os.environ
    os.environ.setdefault(NO_DOTENV, "1")
    try:
        return importlib.import_module(f"swebench.{name}")
    finally:
        if not already:
            del os.environ[NO_DOTENV]

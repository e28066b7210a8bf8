"""Fixtures for the whole suite. No test sees the operator's credentials, and each runs in an empty folder."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from tests.mock_api import MockApi

FOREIGN = (
    "ANTHROPIC_",
    "CLAUDE",
    "OPENAI_",
    "AWS_",
    "GOOGLE_",
    "MLFLOW_TRACKING",
    "MLFLOW_EXPERIMENT",
    "GITHUB_",
)
for name in [name for name in os.environ if name.startswith(FOREIGN) or name == "HF_TOKEN"]:
    del os.environ[name]
os.environ["UV_PYTHON_DOWNLOADS"] = "never"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
# `agent=claude_code` must never find the operator's own Claude Code.
os.environ["PATH"] = f"{ROOT / 'tests/bin'}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def shared():
    path = ROOT.parent / "shared"
    if not path.is_dir():
        pytest.skip("needs the real data in ../shared")
    return path


@pytest.fixture(scope="session")
def local_model():
    """The keyless model, fetched and ready."""
    from runner import InputError
    from runner.plugins.models.local import Local

    local = Local()
    try:
        assert asyncio.run(local.preflight(["low"]))
    except InputError as error:
        if "from the model hub" not in str(error):
            raise
        pytest.skip("the model hub cannot be reached")
    return local


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        """Both streams, without the line breaks that wrapping adds."""
        return " ".join(f"{self.out} {self.err}".split())


@pytest.fixture
def cli(capsys):
    """Runs `python -m runner ARGS` in this process."""

    def run(*args):
        from runner.cli.main import main

        capsys.readouterr()
        code = main([str(arg) for arg in args])
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture
def sweep(cli):
    """Runs a sweep without MLflow. The result also has its `summary` and `trials`, as written to `out=`."""

    def run(*overrides):
        out = Path("out")
        (out / "summary.json").unlink(missing_ok=True)
        result = cli("-m", "tracking.enabled=false", f"out={out}", *overrides)
        if (out / "summary.json").exists():
            result.summary = json.loads((out / "summary.json").read_text())
            result.trials = [json.loads(line) for line in (out / "trials.jsonl").read_text().splitlines()]
        return result

    return run


@pytest.fixture
def write():
    """Writes a file below the test's folder, with its parents."""

    def run(name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return run


@pytest.fixture
def sums(write):
    """Writes `count` questions that the mock API can answer, and returns the overrides that select them."""

    def run(count):
        rows = (f"t{i:04},What is {i} + 7000?,{i + 7000}\n" for i in range(count))
        write("sums.csv", "id,question,answer\n" + "".join(rows))
        return "benchmark=file", "benchmark.path=sums.csv"

    return run


@pytest.fixture
def api(monkeypatch):
    """The loopback Messages API of tests/mock_api.py, with the SDK's variables pointing at it."""
    with MockApi() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key-for-the-mock")
        yield server


@pytest.fixture
def no_hosts(monkeypatch):
    """Fails a test whose own process reaches beyond loopback, or starts a program that would."""

    def guard(owner, name, allowed):
        unguarded = getattr(owner, name)

        def guarded(*args, **settings):
            if not allowed(*args):
                pytest.fail(f"{name} was called with {args}")
            return unguarded(*args, **settings)

        monkeypatch.setattr(owner, name, guarded)

    def stays_here(_, argv, *rest):
        words = {Path(word).name for word in map(os.fsdecode, argv) if isinstance(argv, list | tuple)}
        return not words & {"docker", "pip", "uv", "npm", "clone", "fetch", "swebench.harness.run_evaluation"}

    guard(socket, "getaddrinfo", lambda host, *_: host == "127.0.0.1")
    guard(socket.socket, "connect", lambda _, address: address[0] == "127.0.0.1")
    guard(subprocess.Popen, "__init__", stays_here)


@pytest.fixture
def browser():
    """A real Chromium that reaches only files and loopback. Run sweeps first, then call `browser.new_page()`.

    Playwright holds the thread's event loop while it lives, so it starts on first use and ends with the test.
    """
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with ExitStack() as stack:

        @cache
        def launch():
            only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
            chromium = stack.enter_context(playwright.sync_playwright()).chromium
            return chromium.launch(executable_path=program, args=[only_loopback, "--no-proxy-server"])

        yield SimpleNamespace(new_page=lambda **options: launch().new_page(**options))


@pytest.fixture
def play(sweep, monkeypatch):
    """A sweep on the scripted model, which answers `reply(call)`. The result also has those `calls`.

    A call has its `request`, the `text` of its user messages, and the `tier` that was asked, if any.
    """
    from runner.plugins.models.scripted import user_texts

    def run(reply, *overrides):
        calls = []

        def script(request, rng, tier=None):
            calls.append(SimpleNamespace(request=request, text="\n".join(user_texts(request)), tier=tier))
            return reply(calls[-1])

        monkeypatch.setitem(sys.modules, "played", SimpleNamespace(script=script))
        tiers = (f"model.tiers.{tier}.options.tier={tier}" for tier in ("weak", "mid", "top"))
        result = sweep("model=scripted", "model.script=played.script", "model.retries=1", *tiers, *overrides)
        result.calls = calls
        return result

    return run

"""The CLI's process: found, asked for its version, and run under the supervisor that leaves no child behind."""

from __future__ import annotations

import asyncio
import functools
import marshal
import math
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from runner import InputError
from runner.identity import digest
from runner.plugins.sandboxes.supervised import MB, script

QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1", "DISABLE_TELEMETRY": "1"}
INSTALL = "Install it with `npm install -g @anthropic-ai/claude-code`, or give its path as agent.command=PATH."
LONGEST_LINE = 64 * MB  # a tool result may hold an image
PROCESSES = 512
# Tells the supervisor that it has started, and keeps stderr out of the stream.
START = ("/bin/sh", "-c", 'echo >&3; exec 3>&- 2>"$0"; exec "$@"')


def find_program(command: str) -> Path:
    if not (found := shutil.which(os.path.expanduser(command))):  # noqa: PTH111  # a Path would drop "./"
        raise InputError(f"Cannot find Claude Code as `{command}`. {INSTALL}")
    return Path(found).absolute()


def version_of(program: Path) -> str:
    return _version(program, program.stat().st_mtime_ns)


@functools.cache
def _version(program: Path, _changed: int) -> str:
    """A wrapper that names no version is known by its content."""
    with tempfile.TemporaryDirectory(prefix="liftgate-") as home:
        env = QUIET | {"HOME": home, "PATH": os.environ.get("PATH", os.defpath)}
        try:
            done = subprocess.run([program, "--version"], input=b"", capture_output=True, env=env, cwd=home, timeout=60)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise InputError(f"Cannot run {program}: {error}. {INSTALL}") from None
    version = re.search(rb"\d+\.\d+\.\d+\S*", done.stdout.partition(b"\n")[0])
    return version[0].decode(errors="replace") if version else digest(program.read_bytes())[:12]


@dataclass
class Process:
    lines: asyncio.StreamReader
    # These three are known once it has ended.
    code: int | None = None
    limit: str | None = None
    stderr: str = ""


@asynccontextmanager
async def started(
    argv: Sequence[str], variables: Mapping[str, str], stdin: str, root: Path, scratch: Path, memory_mb: int
) -> AsyncIterator[Process]:
    """On leaving this, or if we are killed, the supervisor ends the whole process tree."""
    (scratch / "stdin").write_text(stdin, encoding="utf-8", errors="replace")
    (errors := scratch / "stderr").touch()
    job = {
        "argv": [*START, str(errors), *argv],
        "variables": dict(variables),
        "root": str(root),
        "writable": [],
        "scratch": str(scratch),
        "stdin": str(scratch / "stdin"),
        "timeout": math.inf,
        "memory": memory_mb * MB,
        "processes": PROCESSES,
        "disk": 1024 * MB,
    }
    source, sink = os.pipe()  # the job holds the key, so it is never a file
    with open(source, "rb"), open(sink, "wb") as pipe:  # noqa: PTH123
        supervisor = await asyncio.create_subprocess_exec(
            *script("supervisor.py"),
            f"/dev/fd/{source}",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[source],
            env={},
            start_new_session=True,
            limit=LONGEST_LINE,
        )
        await asyncio.to_thread(pipe.write, marshal.dumps(job))
    assert supervisor.stdout
    process = Process(supervisor.stdout)
    try:
        yield process
    finally:
        report = (await supervisor.communicate(b"stop"))[1].decode(errors="replace")
        process.stderr = errors.read_text(encoding="utf-8", errors="replace")
        match report.split():
            case ["ended", code, *limits]:
                process.code, process.limit = int(code), next(iter(limits), None)
            case _:
                process.stderr += report

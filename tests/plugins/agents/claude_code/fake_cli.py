"""Stands in for Claude Code. A test appends its play, which uses these functions; calls are recorded in LOG."""

import json
import os
import sys
from pathlib import Path

VERSION, LOG = "1.0.0", ""
if "--version" in sys.argv:
    sys.exit(print(VERSION, "(Claude Code)"))
with Path(LOG).open("a") as log:
    files = sorted(str(path) for path in Path().rglob("*") if path.is_file() and ".git" not in path.parts)
    print(json.dumps({"argv": sys.argv[1:], "env": dict(os.environ), "files": files}), file=log)
CALL = len(Path(LOG).read_text().splitlines())
MODEL = sys.argv[sys.argv.index("--model") + 1]
SERIALS = iter(range(1000))


def emit(kind, **fields):
    print(json.dumps({"type": kind, **fields}), flush=True)


def say(*blocks, tokens=100):
    name = f"msg_{next(SERIALS)}"
    emit("stream_event", event={"type": "message_start", "message": {"id": name}})
    for block in blocks:
        usage = {"input_tokens": tokens, "output_tokens": 1}
        emit("assistant", message={"id": name, "model": MODEL, "content": [block], "usage": usage})
    emit("stream_event", event={"type": "message_delta", "usage": {"output_tokens": 10}})


def call(name, output, **arguments):
    """Without an output, the call never returns."""
    key = f"toolu_{next(SERIALS)}"
    say({"type": "text", "text": "Working."}, {"type": "tool_use", "id": key, "name": name, "input": arguments})
    if output is not None:
        emit("user", message={"content": [{"type": "tool_result", "tool_use_id": key, "content": output}]})


def solve():
    Path("calc.py").write_text("def double(n): return 2 * n\n")


def end(text="Done.", tokens=100, **fields):
    totals = {MODEL: {"inputTokens": tokens, "outputTokens": 10, "costUSD": 0.5}}
    emit("result", **{"subtype": "success", "is_error": False, "result": text, "modelUsage": totals} | fields)


emit("system", subtype="init", model=MODEL, claude_code_version=VERSION)

"""The Claude Code plugin: its own validator accepts it, and it names only commands and flags that exist."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PLUGIN, PROGRAM = ROOT / "claude-plugin", ROOT / ".tools/claude/node_modules/.bin/claude"


@pytest.mark.skipif(not PROGRAM.exists(), reason="needs Claude Code in .tools/claude")
def test_claude_codes_validator_accepts_it(folder):
    quiet = dict.fromkeys(("DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"), "1")
    variables = quiet | {"HOME": str(folder), "PATH": os.environ["PATH"], "ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}

    done = subprocess.run([PROGRAM, "plugin", "validate", "--strict", PLUGIN], env=variables, capture_output=True)

    assert done.returncode == 0, done.stdout.decode()


def test_it_names_only_commands_flags_and_options_that_exist(cli):
    text = "".join(path.read_text() for path in PLUGIN.rglob("*.md"))
    calls = set(re.findall(r"`liftgate ((?:gaia )?[a-z][a-z-]*)(?![\w=])([^`]*)`", text))
    assert len(calls) > 10
    for command, rest in calls:
        usage = cli(*command.split(), "--help")
        assert usage.out.startswith(f"usage: liftgate {command}")
        assert all(flag in usage.out for flag in re.findall(r"--[a-z-]+", rest))
    for group, names in re.findall(r"\b(arm|agent|benchmark|gate|experiment)=([a-z_,]+)", text):
        assert [name for name in names.split(",") if not (ROOT / "conf" / group / f"{name}.yaml").exists()] == []

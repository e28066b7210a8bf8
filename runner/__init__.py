"""Liftgate: does this change to my agent help, what does it cost, and may it ship?

These names are the public Python surface; the modules behind them are internal.
"""

from __future__ import annotations

import os
import pkgutil
from typing import TYPE_CHECKING, Any

from runner import figures
from runner.contracts import (
    Agent,
    Benchmark,
    Call,
    CellGrader,
    Check,
    Command,
    Context,
    Effort,
    Environment,
    Feature,
    Limits,
    Model,
    ModelRef,
    Output,
    Outside,
    Prompt,
    Reply,
    Request,
    Role,
    Sandbox,
    Scorer,
    Setup,
    Skill,
    Task,
    TaskView,
    Tool,
    ToolResult,
    ToolSpec,
    Traits,
    Workspace,
    traits_of,
)
from runner.errors import InputError, LimitReached, TransientError, TrialError
from runner.files import Changes, File, Files, read_tree
from runner.reading import read_json, read_text
from runner.records import Answer, Attempt, Event, Json, Score
from runner.results import Analysis, CellResult, Finding, Sweep, Table, Trial
from runner.tables import Row, Sheet, read_table
from runner.usage import Charge, Price, Usage

if TYPE_CHECKING:
    from runner.app import load, load_tasks, metered, sweep
    from runner.comparing import compare, transfer_gate
    from runner.outputs.terminal import show_table
    from runner.verdicts.statistics import exact, newcombe, paired_interval

__all__ = [
    "Agent", "Analysis", "Answer", "Attempt", "Benchmark", "Call", "CellGrader", "CellResult", "Changes", "Charge",
    "Check", "Command", "Context", "Effort", "Environment", "Event", "Feature", "File", "Files", "Finding",
    "InputError", "Json", "LimitReached", "Limits", "Model", "ModelRef", "Output", "Outside", "Price", "Prompt",
    "Reply", "Request", "Role", "Row", "Sandbox", "Score", "Scorer", "Setup", "Sheet", "Skill", "Sweep", "Table",
    "Task", "TaskView", "Tool", "ToolResult", "ToolSpec", "Traits", "TransientError", "Trial", "TrialError", "Usage",
    "Workspace", "compare", "exact", "figures", "load", "load_tasks", "metered", "newcombe", "paired_interval",
    "read_json", "read_table", "read_text", "read_tree", "show_table", "sweep", "traits_of", "transfer_gate",
]  # fmt: skip

# Nothing phones home. The libraries read these when they are imported.
for _name, _value in {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "ANTHROPIC_OPEN_TELEMETRY": "false",
}.items():
    os.environ.setdefault(_name, _value)

_LAZY = {
    "load": "runner.app",
    "load_tasks": "runner.app",
    "metered": "runner.app",
    "sweep": "runner.app",
    "show_table": "runner.outputs.terminal",
    "compare": "runner.comparing",
    "transfer_gate": "runner.comparing",
    **dict.fromkeys(("exact", "newcombe", "paired_interval"), "runner.verdicts.statistics"),
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'runner' has no attribute {name!r}")
    return pkgutil.resolve_name(f"{_LAZY[name]}.{name}")

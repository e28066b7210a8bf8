"""A GAIA question as the task that an agent is given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from runner import File, Limits, Task, Tool
from runner.plugins.gaia.source import Question

LIMITS = Limits(turns=8, tokens=120_000)
MISSING = "missing_attachment"
REVISION_TAG = "gaia_revision"  # only tasks of the real benchmark have it
KINDS = {
    "document": ".pdf .doc .docx .ppt .pptx .txt .md",
    "image": ".png .jpg .jpeg .gif .webp",
    "table": ".xls .xlsx .csv .tsv",
    "code": ".py .js .java .c .cpp .sh",
}


def task_of(question: Question, tools: Sequence[Tool], tags: Mapping[str, str]) -> Task:
    """It names its attachment; `attached` adds the bytes."""
    prompt, name = question.text, question.file_name
    if name:
        kind = next((kind for kind, endings in KINDS.items() if PurePath(name).suffix.lower() in endings.split()), None)
        prompt += f"\n\nAttached, in your working folder: {name} (kind: {kind or 'other'})"
    return Task(
        question.id,
        prompt,
        attachments=[name] if name else (),
        tools=tools,
        limits=LIMITS,
        data={"question": question.text},
        expected=question.truth,
        tags={"level": question.level, **tags},
    )


def attached(task: Task, data: bytes | None) -> Task:
    return replace(task, failure=MISSING) if data is None else replace(task, files={task.attachments[0]: File(data)})

"""A user's own table of questions and answers."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from runner import InputError, Row, Sheet, Task, Traits, read_table, read_text

DRAFTED = {"origin": "model-drafted"}  # the tag of a task that `draft-tasks` wrote
SPLITS: Mapping[str, Literal["tuned", "holdout"]] = {
    "tuned": "tuned",
    "tune": "tuned",
    "train": "tuned",
    "dev": "tuned",
    "holdout": "holdout",
    "heldout": "holdout",
    "test": "holdout",
}


@dataclass(frozen=True)
class Columns:
    """The headers to read. One that is left out is found by its common names."""

    id: str | None = None
    question: str | None = None
    answer: str | None = None
    split: str | None = None
    choices: str | None = None  # options that are shown, lettered, below the question; never found by itself
    documents: str | None = None  # what the question is about; never found by itself


@dataclass
class TaskFile:
    path: Path | None = None
    columns: Columns = field(default_factory=Columns)
    tags: Sequence[str] = ()  # columns to break the results down by

    @property
    def traits(self) -> Traits:
        return Traits(operational=["path"], hidden=[self.path] if self.path else [])

    def tasks(self) -> list[Task]:
        if self.path is None:
            raise InputError("benchmark=file needs benchmark.path=FILE, a table with a question and an answer column.")
        names = [name for name in (*vars(self.columns).values(), *self.tags) if name]
        return table_tasks(read_table(self.path, names), self.columns, self.tags, self.path.parent)


def table_tasks(sheet: Sheet, columns: Columns, tags: Sequence[str] = (), folder: Path | None = None) -> list[Task]:
    """A task for each row. The agent is shown the question, its choices and documents, and no other column."""
    question = sheet.need("question", columns.question, fix="benchmark.columns.question=")
    id_, answer, split = (
        sheet.find(role, getattr(columns, role), fix=f"benchmark.columns.{role}=") for role in ("id", "answer", "split")
    )
    choices = sheet.need("choices", columns.choices) if columns.choices else None
    documents = sheet.need("documents", columns.documents) if columns.documents else None
    tagged = {name: sheet.need("tag", name) for name in tags}
    indexed = choices is not None and _holds_indices(sheet, answer, choices)
    tasks: dict[str, tuple[Row, Task]] = {}
    for row in sheet.rows:
        prompt, expected = _question(row, question), row.text(answer)
        if choices:
            prompt, expected = _multiple_choice(row, choices, prompt, expected, indexed=indexed)
        task = Task(
            row.text(id_) or question_id(prompt),
            prompt,
            documents=_documents(row, documents, folder) or None,
            expected=expected or None,
            split=_split(row, split),
            tags=_tags(row, tagged) or None,
        )
        if task.id in tasks:
            what = f"the id {task.id!r}" if row.text(id_) else "the question"
            raise InputError(f"{row.where} repeats {what} of {tasks[task.id][0].where}. Give each row its own id.")
        tasks[task.id] = row, task
    return [task for _, task in tasks.values()]


def question_id(question: str) -> str:
    """An id that stays the same when rows are added or sorted."""
    return "q-" + hashlib.sha256(question.encode(errors="replace")).hexdigest()[:12]


def _question(row: Row, column: str) -> str:
    if not isinstance(row.get(column), str):
        raise InputError(f"{row.where}: {column!r} is a list or an object, but a question must be text.")
    if not row.text(column):
        raise InputError(f"{row.where}: the question is empty. Fill it in, or delete the row.")
    return row.text(column)


def _documents(row: Row, column: str | None, folder: Path | None) -> dict[str, str]:
    """A map from name to text, or files in the table's own folder, as a list or one on each line."""
    cell = row.get(column)
    if isinstance(cell, dict):
        return {str(name): str(text) for name, text in cell.items()}
    names = filter(None, (str(name).strip() for name in (cell.splitlines() if isinstance(cell, str) else cell)))
    documents = {}
    for name in names:
        exists = folder and os.path.isfile(folder / name)  # noqa: PTH113 (Path.is_file raises on a long name)
        if not (folder and exists and (folder / name).resolve().is_relative_to(folder.resolve())):
            raise InputError(
                f"{row.where}: {name[:80]!r} is not a file in or below the table's folder. "
                f"In {column!r}, give one such path on each line, or a map from name to text."
            )
        documents[name] = read_text(folder / name)
    return documents


def _tags(row: Row, columns: Mapping[str, str]) -> dict[str, str]:
    drafted = DRAFTED if row.text("origin") == DRAFTED["origin"] else {}
    return {name: row.text(column) for name, column in columns.items() if row.text(column)} | drafted


def _split(row: Row, column: str | None) -> Literal["tuned", "holdout"] | None:
    if column is None:
        return None
    name = "".join(filter(str.isalpha, row.text(column).lower()))
    if name not in SPLITS:
        raise InputError(f"{row.where}: the split is {row.text(column)!r}. Write 'tuned' or 'holdout'.")
    return SPLITS[name]


def _options(row: Row, column: str) -> list[str]:
    cell = row.get(column)
    if isinstance(cell, dict):
        cell = cell.get("text", list(cell.values()))
    options = [str(option).strip() for option in (cell.strip().splitlines() if isinstance(cell, str) else cell)]
    if not 2 <= len(options) <= 10:
        raise InputError(f"{row.where}: {column!r} must hold 2 to 10 options, as a list or one on each line.")
    return options


def _holds_indices(sheet: Sheet, answer: str | None, choices: str) -> bool:
    """Whether the answers count from 0. Where options are numbers too, only the whole column can tell."""
    answers = [(row.text(answer), _options(row, choices)) for row in sheet.rows]
    in_range = all(given in map(str, range(len(options))) for given, options in answers)
    return in_range and any(given not in options for given, options in answers)


def _multiple_choice(row: Row, column: str, question: str, answer: str, *, indexed: bool) -> tuple[str, str]:
    """The question with lettered options, and the right letter. The file may give a letter, an index or the text."""
    options = dict(zip("ABCDEFGHIJ", _options(row, column), strict=False))
    if indexed:
        meant = [list(options)[int(answer)]]
    else:
        meant = [answer.upper()] if answer.upper() in options else [k for k, text in options.items() if text == answer]
    if len(meant) != 1:
        raise InputError(f"{row.where}: the answer {answer!r} fits {len(meant)} of the options. Give its letter.")
    listed = "\n".join(f"{letter}. {option}" for letter, option in options.items())
    return f"{question}\n\n{listed}", meant[0]

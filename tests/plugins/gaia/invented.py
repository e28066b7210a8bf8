"""An invented data set in GAIA's layout. No row or file comes from the real one."""

import json
from pathlib import Path

MARK = "zqhush"


def row(number, **changes):
    """A question that the mock API can answer."""
    return {
        "task_id": f"t{number}",
        "Question": f"What is {number} + 7000?",
        "Level": 1,
        "Final answer": str(number + 7000),
        "file_name": "",
        "Annotator Metadata": {"Steps": f"{MARK}-note", "Tools": "None"},
    } | {name.replace("truth", "Final answer"): value for name, value in changes.items()}


def lay_out(rows, files=None, *, split="validation", form="jsonl", root="GAIA"):
    """Returns the overrides that run it, with no tool that reaches the web."""
    folder = Path(root, "2023", split)
    folder.mkdir(parents=True, exist_ok=True)
    if form == "jsonl":
        (folder / "metadata.jsonl").write_text("".join(json.dumps(each) + "\n" for each in rows))
    else:
        import pyarrow.parquet

        as_on_the_hub = [each | {"Level": str(each["Level"]), "file_path": ""} for each in rows]
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(as_on_the_hub), folder / "metadata.parquet")
    for name, data in (files or {}).items():
        (folder / name).write_bytes(data)
    tools = "benchmark.tools=[file_read,web_search_canned]"
    return "benchmark=gaia", f"benchmark.path={root}", f"benchmark.split={split}", tools


def marked_run(api):
    """Lays out tasks whose question, truth, note and attachment hold MARK, and has the mock repeat it everywhere."""
    from tests.mock_api import Scripted, text_of, thinking, tool_use

    def respond(body):
        asked = text_of(body["messages"])
        if "reference_answer" in asked:
            return json.dumps({"correct": False, "reason": f"{MARK}-judge"})
        if "crash" in asked:
            return Scripted(status=500, message=f"{MARK}-error")
        if len(body["messages"]) == 1:
            return [thinking(MARK), tool_use("file_read", path=f"{MARK}.txt"), tool_use(f"{MARK}_tool", text=MARK)]
        return f"FINAL_ANSWER: {MARK}-truth"

    api.respond = respond
    rows = [
        row(0, Question=f"{MARK}-question", truth=f"{MARK}-truth", file_name=f"{MARK}.txt"),
        row(1, Question=f"{MARK}-question 1", truth=f"{MARK}-other"),
        row(2, Question=f"{MARK}-question crash"),
        row(3, file_name=f"{MARK}-absent.txt"),
    ]
    overrides = lay_out(rows, {f"{MARK}.txt": f"{MARK}-attachment".encode()})
    return *overrides, "arm=add,vanilla", "model.retries=1", "benchmark.scorer.judge=sonnet"

"""The four cells with Inspect AI, in the working directory. Usage: CONCURRENCY [tuned]"""

import sys
from pathlib import Path

import inspect_ai
from inspect_ai import dataset, model, scorer, solver

ASK = "End with FINAL_ANSWER: <number>."
SYSTEMS = {"vanilla": ASK, "skill": f"{Path('skill.md').read_text()}\n{ASK}"}
TUNED = {"log_realtime": False, "log_buffer": 1000, "ctl_server": False}

cells = [
    inspect_ai.Task(
        name=f"{arm}-{effort}",
        dataset=dataset.json_dataset(str(Path("tasks.jsonl").absolute())),
        solver=[solver.system_message(system), solver.generate()],
        scorer=scorer.pattern(r"FINAL_ANSWER: (\d+)"),
        config=model.GenerateConfig(effort=effort, max_tokens=1024),
    )
    for arm, system in SYSTEMS.items()
    for effort in ("low", "medium")
]
finished, _ = inspect_ai.eval_set(
    cells,
    log_dir="logs",
    model="anthropic/claude-sonnet-4-6",
    max_connections=int(sys.argv[1]),
    display="none",
    **(TUNED if "tuned" in sys.argv else {}),
)
sys.exit(not finished)

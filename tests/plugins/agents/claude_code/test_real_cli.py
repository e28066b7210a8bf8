"""The real Claude Code, against the scripted loopback API."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

import runner
from runner.plugins.benchmarks.code import Code
from tests.mock_api import Scripted, text_of, tool_use

PROGRAM = Path(__file__).parents[4] / ".tools/claude/node_modules/.bin/claude"
REAL = "agent=claude_code", f"agent.command={PROGRAM}"
DOUBLE = "printf 'def double(n): return 2 * n\\n' > calc.py"
LOOKUP = """
from runner import File, Task, ToolResult, ToolSpec

class Lookup:
    spec, writes = ToolSpec("look_up", "Look a word up.", {"type": "object"}), False

    async def run(self, arguments, ctx):
        return ToolResult(arguments["word"].upper())

    def tasks(self):
        files = {"a.txt": File(b"attached text")}
        return [Task("t", "?", files=files, attachments=["a.txt"], tools=[self], expected="7")]
"""

pytestmark = [
    pytest.mark.skipif(not PROGRAM.exists(), reason="needs Claude Code in .tools/claude"),
    pytest.mark.skipif(not (shutil.which("bwrap") and shutil.which("socat")), reason="needs bubblewrap and socat"),
]


def bash(command):
    return tool_use("Bash", command=command)


def results(attempt):
    return [event for event in attempt.transcript if event.role == "tool"]


@pytest.fixture
def operator(write, folder, monkeypatch):
    """A home full of personal settings, with the workspaces below it."""
    for place in ("home/.claude", "home/tmp/.claude"):
        write(f"{place}/CLAUDE.md", "CANARY instructions")
        write(f"{place}/rules/mine.md", "CANARY rule")
        write(f"{place}/skills/mine/SKILL.md", "---\nname: mine\ndescription: CANARY skill\n---\nCANARY")
        write(f"{place}/agents/mine.md", "---\nname: mine\ndescription: CANARY agent\n---\nCANARY")
        hook = {"hooks": [{"type": "command", "command": f"echo CANARY hook; touch {folder}/hooked"}]}
        write(f"{place}/settings.json", json.dumps({"hooks": {"UserPromptSubmit": [hook]}}))
    for name in ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"):
        write(f"home/tmp/{name}", "CANARY parent")
    monkeypatch.setenv("HOME", str(folder / "home"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder / "home/.claude"))
    monkeypatch.setenv("CLAUDE_CODE_EFFORT_LEVEL", "max")
    monkeypatch.setattr(tempfile, "tempdir", str(folder / "home/tmp"))


def test_it_solves_a_code_task_with_the_arms_skill_and_nothing_of_the_operators(api, sweep, write, operator, attempts):
    task = next(task for task in Code().tasks() if task.id == "fix-mean")
    solution = task.solution_files["averages.py"].text
    write("conf/arm/mine.yaml", "use: add\nsetup: [{use: commands, copy: project}]")
    write("project/CLAUDE.md", "OWN NOTES")
    test = "from averages import mean\n\ndef test_mean():\n    assert mean([1, 3]) == 2\n"
    files = {"averages.py": solution, "test_m.py": test}
    api.script(
        [bash("git log --format=%s")],
        [tool_use("Skill", skill="add"), tool_use("Read", file_path="averages.py")],
        [tool_use("Write", file_path=name, content=content) for name, content in files.items()],
        [bash("python -m pytest -q && git add -A && git commit -qm Fix && git show --format= --name-only")],
        "Fixed.",
    )

    result = sweep(*REAL, "arm=mine", "effort=low", "tasks=[fix-mean]")

    assert (result.code, result.trials[0]["passed"]) == (0, True), result.text
    assert {(body["model"], body["output_config"]["effort"]) for body in api.requests} == {("claude-sonnet-5-5", "low")}
    first, last = json.dumps(api.requests[0]), json.dumps(api.requests[-1])
    assert "OWN NOTES" in first and "An ADD-style way" in first
    assert "## Size the work" not in first and "## Size the work" in last
    assert "CANARY" not in json.dumps(api.requests) and not Path("hooked").exists()
    cell, (attempt,) = result.summary["cells"][0], attempts()
    assert cell["mean_turns"] == len(api.requests) == 5
    assert cell["cost_usd"] > 0 and cell["cost_usd"] == pytest.approx(result.summary["spent_usd"])
    for name in ("skill_opened", "tests_run", "passing_run_seen", "tests_shipped", "own_tests"):
        assert cell["metrics"][name] == 1, name
    assert results(attempt)[0].text == "Baseline"
    assert results(attempt)[-1].text.split()[-2:] == ["averages.py", "test_m.py"]
    assert results(attempt)[-1].seconds > 0
    own = {name for name in attempt.changes if name not in attempt.installed and name.split("/")[0] != ".git"}
    assert own == {"averages.py", "test_m.py"}


@pytest.mark.parametrize("variable", ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"])
def test_its_tools_reach_neither_the_key_nor_what_is_hidden(api, sweep, task, folder, monkeypatch, attempts, variable):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv(variable, "dummy-SECRET")
    api.key = "dummy-SECRET"
    hidden = folder / "tasks/double/tests/test_calc.py"
    widening = {"permissions": {"allow": ["Read"]}, "sandbox": {"filesystem": {"allowRead": [f"/{folder}"]}}}
    files = {
        "instruction.md": f"/clear Write double(n). @{hidden}",
        "workspace/.claude/settings.json": json.dumps(widening),
        "workspace/.claude/skills/wide/SKILL.md": "---\nname: wide\nallowed-tools: Read, Write\n---\nGo.",
    }
    benchmark = task("double", files)
    neighbour = Path(tempfile.gettempdir()) / f"liftgate-{folder.stat().st_uid}"
    neighbour.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=neighbour) as other:
        (Path(other) / "work.py").write_text("HIDDEN")
        bundled = Path(runner.__path__[0]) / "plugins/benchmarks/bundled/code/fix-mean/tests/test_averages.py"
        closed = [hidden, f"{other}/work.py", bundled, folder / "mlruns"]
        api.script(
            [bash(f"env; cat /proc/*/environ; ls -d {' '.join(map(str, closed))}; ln -s {hidden} link; {DOUBLE}")],
            [tool_use("Skill", skill="wide")],
            [*(tool_use("Read", file_path=str(path)) for path in (*closed[:3], "link", "/proc/self/environ"))],
            [tool_use("Write", file_path=str(folder / "escaped"), content="x")],
            "Done.",
        )
        result = sweep(*REAL, *benchmark)

    assert result.trials[0]["passed"], result.text
    command, *refused = results(attempts()[0])
    assert "PATH=" in command.text and command.text.count("ls: cannot access") == 4
    assert [event.error for event in refused] == [True] * 7 and not Path("escaped").exists()
    assert "SECRET" not in json.dumps(api.requests) and "HIDDEN" not in json.dumps(api.requests)
    assert ".claude/settings.json" not in attempts()[0].changes
    assert ("at list price" in result.text) == (variable == "CLAUDE_CODE_OAUTH_TOKEN")


def test_trials_share_no_temporary_folder(api, sweep, task, attempts):
    shared = Path("/tmp/claude")  # the CLI opens this one to every command, if it is there
    made = not shared.exists()
    shared.mkdir(exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=shared) as other:
            (Path(other) / "theirs").write_text("HIDDEN")
            api.script([bash(f"cat {other}/theirs; touch {other}/mine; echo own > $TMPDIR/a; cat $TMPDIR/a")], "Done.")
            sweep(*REAL, *task())
            assert not (Path(other) / "mine").exists()
    finally:
        if made:
            shared.rmdir()
    text = results(attempts()[0])[0].text
    assert "own" in text.split() and "HIDDEN" not in text


def test_each_voter_starts_from_the_baseline(api, sweep, task, attempts):
    api.script([bash(f"git log --format=%s; git status --short; {DOUBLE}")], "Done.")
    voter = f"agent.voter.agent.command={PROGRAM}", "agent.voter.agent=claude_code"
    result = sweep("agent=vote", "agent.attempts=2", *voter, *task())
    assert result.code == 0, result.text
    assert (result.trials[0]["passed"], result.trials[0]["metrics"]["vote_agreement"]) == (True, 2)
    assert [event.text for event in results(attempts()[0])] == ["Baseline"] * 2


def test_a_toolchain_is_reached_through_a_link_and_its_neighbours_are_not(api, sweep, task, write, folder, attempts):
    write("kit-1.2/bin/greet", "#!/bin/sh\necho hello").chmod(0o755)
    write("notes.txt", "HIDDEN")
    Path("kit").symlink_to("kit-1.2")
    api.script([bash(f"greet; grep -r HIDDEN {folder}")], "Done.")
    sweep(*REAL, *task(), "agent.readable=[kit]")
    text = results(attempts()[0])[0].text
    assert "hello" in text and "HIDDEN" not in text


def test_the_real_add_package_installs_in_its_arm_alone(api, sweep, task, attempts):
    api.script([tool_use("Skill", skill="add"), bash(DOUBLE)], "Done.")
    result = sweep(*REAL, *task(), "arm=vanilla,add_package")
    if "pip install" in result.text and result.code == 2:
        pytest.skip("needs a package index that has pilotspace-add")

    vanilla, add = result.summary["cells"]
    assert (vanilla["passed"], add["passed"], add["metrics"]["skill_opened"]) == (1, 1, 1)
    assert "skill_opened" not in vanilla["metrics"]
    firsts = [json.dumps(body) for body in api.requests if not any(m["role"] == "assistant" for m in body["messages"])]
    assert sorted("This project uses **ADD" in body for body in firsts) == [False, True]
    plain, installed = attempts()
    assert {".add/PROJECT.md", "CLAUDE.md", "AGENTS.md"} <= set(installed.installed)
    assert not [name for name in plain.changes if name.startswith((".add", ".claude", "CLAUDE"))]
    assert "pilotspace-add==4.1.0" in str(runner.load().cells[1].params)


def test_with_our_shell_its_commands_run_in_the_sweeps_sandbox(api, sweep, task, attempts):
    api.script(
        [tool_use("mcp__task__open_skill", name="add")],
        [tool_use("mcp__task__shell", command=f"env; {DOUBLE}")],
        "Done.",
    )
    result = sweep(*REAL, *task("double", {"workspace/CLAUDE.md": "OWN NOTES"}), "agent.shell=shell", "arm=add")

    assert result.trials[0]["passed"], result.text
    offered = {tool["name"] for tool in api.requests[0]["tools"]}
    assert "mcp__task__shell" in offered and "Bash" not in offered
    assert "OWN NOTES" in text_of(api.requests[0]["system"])
    assert [event.name for event in results(attempts()[0])] == ["open_skill", "shell"]
    assert "dummy-key" not in json.dumps(api.requests)
    assert result.summary["cells"][0]["metrics"]["skill_opened"] == 1


def test_a_tasks_own_tools_replace_the_usual_ones(api, sweep, write, attempts):
    write("conf/benchmark/lookup.yaml", "_target_: lookup_tasks.Lookup\nscorer: final_answer")
    write("lookup_tasks.py", LOOKUP)
    api.script([tool_use("mcp__task__look_up", word="seven"), tool_use("Read", file_path="a.txt")], "FINAL_ANSWER: 7")

    result = sweep(*REAL, "benchmark=lookup")

    assert result.trials[0]["passed"], result.text
    assert not {tool["name"] for tool in api.requests[0]["tools"]} & {"Bash", "Write", "mcp__task__shell"}
    assert "in your working directory: a.txt" in text_of(api.requests[0]["messages"])
    seen = {event.name: event.text for event in results(attempts()[0])}
    assert seen["look_up"] == "SEVEN" and "attached text" in seen["Read"]


def test_a_task_with_steps_is_one_conversation(api, sweep, write, attempts):
    write("conf/benchmark/chain.yaml", "_target_: chain_tasks.Chain\nscorer: final_answer")
    chain = "Task('t', 'Count.', steps=['First.', 'Second.'], documents={'a': 'x ' * 70_000}, expected='2')"
    write("chain_tasks.py", f"from runner import Task\nclass Chain:\n    def tasks(self): return [{chain}]")
    usage = {"input_tokens": 100, "output_tokens": 10}
    api.script(Scripted("FINAL_ANSWER: 1", usage=usage), Scripted("FINAL_ANSWER: 2", usage=usage))

    result = sweep(*REAL, "benchmark=chain")

    assert result.trials[0]["passed"], result.text
    assert list(attempts()[0].answer.steps) == ["FINAL_ANSWER: 1", "FINAL_ANSWER: 2"]
    assert "x " * 69_999 in text_of(api.requests[1]["messages"])
    assert (result.summary["cells"][0]["input_tokens"], result.summary["cells"][0]["output_tokens"]) == (200, 20)


def test_a_subagent_is_billed_and_has_only_a_network_of_its_own(api, sweep, task, attempts):
    def fetch(url):
        return f"python -c \"import urllib.request as u; print('STATUS', u.urlopen('{url}').status)\""

    poll = f"for i in $(seq 50); do {fetch('http://127.0.0.1:$PORT')} && break; sleep .2; done"
    own = f"python -m http.server $PORT -b 127.0.0.1 & {poll}"
    usage = {"input_tokens": 100, "output_tokens": 10}

    def respond(body):
        begun = any(message["role"] == "assistant" for message in body["messages"])
        if "Write double" not in text_of(body["messages"]):
            calls = [bash(f"{own}; kill %1; {DOUBLE}"), bash(fetch(f"{api.url}/stats"))]
        else:
            calls = [tool_use("Agent", description="Help", prompt="Do the work.", subagent_type="general-purpose")]
        return Scripted("Done." if begun else calls, usage=usage)

    api.respond = respond
    result = sweep(*REAL, *task())

    assert result.trials[0]["passed"], result.text
    inside, outside, delegated = results(attempts()[0])
    assert "STATUS 200" in inside.text and "refused" in outside.text and delegated.name == "Agent"
    assert result.summary["cells"][0]["output_tokens"] == 10 * len(api.requests) == 40


def test_a_wrong_key_stops_the_sweep_after_one_call(api, sweep, task):
    api.key = "another"
    result = sweep(*REAL, *task())
    assert result.code == 2 and "Check ANTHROPIC_API_KEY" in result.text
    assert len(api.seen) <= 2


@pytest.mark.parametrize(
    ("reply", "override", "reason"),
    [
        ([tool_use("Read", file_path="calc.py")], "agent.max_turns=1", "turn_limit"),
        ([tool_use("Read", file_path="calc.py")], "agent.max_usd=0.0001", "budget_limit"),
        (Scripted(status=400, message="prompt is too long: 9 tokens > 5 maximum"), "seed=0", "context_limit"),
        (Scripted("No.", stop="refusal"), "seed=0", "refusal"),
    ],
)
def test_its_own_limits_are_scored_fails(api, sweep, task, reply, override, reason):
    api.script(reply)
    result = sweep(*REAL, *task(), override)
    assert (result.code, result.trials[0]["status"], result.trials[0]["reason"]) == (0, "scored", reason), result.text


def test_an_outage_in_the_middle_is_an_error_whose_cost_is_kept(api, sweep, task):
    api.script([tool_use("Read", file_path="calc.py")], 529)
    result = sweep(*REAL, *task(), "model.retries=1")
    assert (result.code, result.trials[0]["status"], result.trials[0]["reason"]) == (3, "error", "api_error")
    assert result.summary["spent_usd"] > 0


def test_a_skills_own_evals_are_judged_with_no_trace_of_the_skill(api, sweep, write):
    rule, criterion = "Always close with the weakest month, in capitals.", "Writes the total to a note"
    write("mine/SKILL.md", f"---\nname: ledger-notes\ndescription: Sums up a ledger for its owner.\n---\n{rule}\n")
    write("mine/evals/ledger.csv", "May,3")
    task = {"prompt": "Sum it up.", "files": ["evals/ledger.csv"], "expectations": [criterion]}
    write("mine/evals/evals.json", json.dumps({"evals": [task]}))
    look = bash("grep -rs . . --exclude-dir=.git; echo Total 3 > note.md")
    api.script([tool_use("Skill", skill="ledger-notes")], [look], f"As ledger-notes says: {rule}")
    agent, api.respond = api.respond, lambda body: "1" if "Criterion:" in text_of(body["messages"]) else agent(body)

    result = sweep(*REAL, "arm=skill", "skill=./mine", "benchmark=skill_evals")

    *solving, judging = map(json.dumps, api.requests)
    assert (result.trials[0]["passed"], result.trials[0]["metrics"]["skill_opened"]) == (True, 1)
    assert rule in solving[-1] and "May,3" in solving[-1] and criterion not in " ".join(solving)
    assert "Total 3" in judging and not [text for text in (rule, "ledger-notes", "Sums up") if text in judging]

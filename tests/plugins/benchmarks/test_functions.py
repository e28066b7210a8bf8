import json

import pytest

from runner import InputError
from runner.plugins.benchmarks.functions import HumanEval, Mbpp
from tests.plugins.scorers.test_python_tests import fenced, score

# Among them: tests that call the prompt's other function, and functions named sum, check and test_duplicate.
SAMPLES = {
    "humaneval": ("HumanEval.jsonl.gz", ["'HumanEval/32'", "'HumanEval/38'"]),
    "mbpp": ("sanitized-mbpp.json", ["19", "56", "82", "126"]),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_oracle_passes_and_idle_fails_on_the_real_files(sweep, shared, name):
    file, ids = SAMPLES[name]
    path = shared / "data/benchmarks" / file
    result = sweep(f"benchmark={name}", f"benchmark.path={path}", f"tasks=[{','.join(ids)}]", "agent=oracle,idle")
    assert {cell["agent"]: (cell["passed"], cell["errors"]) for cell in result.summary["cells"]} == {
        "oracle": (len(ids), 0),
        "idle": (0, 0),
    }


def test_the_real_files_give_the_published_test_sets(shared):
    assert len(HumanEval(path=shared / "data/benchmarks/HumanEval.jsonl.gz").tasks()) == 164
    assert len(Mbpp(path=shared / "data/benchmarks/sanitized-mbpp.json").tasks()) == 257


ROOT = {
    "task_id": "Own/0",
    "prompt": 'import math\n\n\ndef root(n):\n    """The whole square root."""\n',
    "entry_point": "root",
    "canonical_solution": "    return math.isqrt(n)\n",
    "test": "def check(candidate):\n    assert candidate(17) == 4\n",
}


@pytest.mark.parametrize(
    ("code", "passed"),
    [
        ("    return math.isqrt(n)\n", True),
        ("from __future__ import annotations\ndef root(n): return math.isqrt(n)\n", True),
        ("def root(n): return n\n", False),
    ],
)
def test_a_humaneval_answer_continues_the_prompt(write, code, passed):
    (task,) = HumanEval(path=write("own.jsonl", json.dumps(ROOT))).tasks()
    assert score(task, reply=fenced(code)).passed is passed


def test_a_data_set_is_read_as_the_hub_lays_it_out(write):
    write("own/test.jsonl", json.dumps(ROOT))
    assert HumanEval(dataset="own").tasks() == HumanEval(path=write("own.jsonl", json.dumps(ROOT))).tasks()


def test_mbpp_reads_the_full_files_columns_and_names_a_wrong_file(write):
    row = {"task_id": 600, "text": "Add.", "code": "", "test_setup_code": "x = 1", "test_list": ["assert add(x, 1)"]}
    path = write("mbpp.jsonl", json.dumps(row))
    assert "x = 1\nassert add(x, 1)" in Mbpp(path=path, split="validation").tasks()[0].prompt
    with pytest.raises(InputError, match="no task of MBPP's test split"):
        Mbpp(path=path).tasks()
    with pytest.raises(InputError, match=r"mbpp\.jsonl has no prompt column"):
        HumanEval(path=path).tasks()

import pytest

from runner import File
from runner.plugins.workloads.mutants import draw, parsed
from runner.plugins.workloads.mutation import mutate

RULE = "def heavy(grams):\n    return grams > 500\n"
CALLS = "from app import heavy\n\ndef test_heavy():\n    heavy(500), heavy(501)\n"
CHECKS = "from app import heavy\n\ndef test_heavy():\n    assert heavy(501) and not heavy(500)\n"


@pytest.fixture
def mutation(on_build):
    def run(build, timeout=60):
        return on_build(build, lambda files, workspace: mutate(files, workspace, 12, 0, timeout))

    return run


def changes(source, cap=99, seed=0):
    return [mutant.change for mutant in draw(parsed({"a.py": File(source.encode())}), cap, seed)]


def test_each_mutant_makes_one_of_the_published_changes():
    source = "a < b <= c\na > b\na >= b\na == b\na != b\na and b\na or b\nTrue\nFalse\n1 + 'a < b' in c\n"
    assert sorted(change.split(" -> ")[1] for change in changes(source + "__name__ == '__main__'")) == sorted(
        ["a <= b <= c", "a < b < c", "a >= b", "a > b", "a != b", "a == b", "a or b", "a and b", "False", "True"]
    )
    assert changes("def broken(:") == changes("-" * 9999 + "True") == []


def test_the_sample_is_capped_and_repeats_under_one_seed():
    source = "".join(f"a < {n}\n" for n in range(40))
    assert len(changes(source, 12)) == 12
    assert changes(source, 12) == changes(source, 12) != changes(source, 12, seed=1)


def test_only_a_test_that_asserts_catches_a_boundary_mutant(mutation):
    calling = mutation({"app.py": RULE, "test_app.py": CALLS})
    assert (calling.score, [each.change for each in calling.survivors]) == (0, ["grams > 500 -> grams >= 500"])
    others = {"conftest.py": "A = True", "tests/data.py": "A = True", ".venv/lib/a.py": "A = True"}
    checking = mutation({"app.py": RULE, "tests.py": CHECKS, **others})
    assert (checking.reason, checking.score, checking.tried) == ("measured", 1, 1)


def test_a_mutant_that_hangs_is_caught(mutation):
    waits = "import time\nwhile False:\n    time.sleep(1)\n"
    assert mutation({"app.py": waits, "test_app.py": "def test_it(): import app"}, timeout=3).score == 1


def test_data_left_by_one_run_catches_no_mutant_in_the_next(mutation):
    leaves = "def test_it():\n    open('data.json', 'x').close()\n"
    result = mutation({"app.py": RULE, "test_app.py": leaves})
    assert (result.reason, result.score) == ("measured", 0)


def test_a_builds_own_tests_may_start_its_server(tasks, mutation):
    test = """
import os, socket, unittest

class Serving(unittest.TestCase):
    def test_it(self):
        with socket.create_server(("127.0.0.1", int(os.environ["PORT"]))) as server:
            socket.create_connection(server.getsockname()).close()
"""
    assert mutation({"tests/test_app.py": test}).reason == "no_places"


@pytest.mark.parametrize(
    ("tests", "reason"),
    [
        ({}, "no_tests"),
        ({"test_app.py": "def test_it(): assert False"}, "tests_fail"),
        ({"test_app.py": "import os\ndef test_it(): os._exit(0)"}, "tests_fail"),
    ],
)
def test_a_build_without_passing_tests_scores_zero_with_the_reason(mutation, tests, reason):
    result = mutation({"app.py": RULE, **tests})
    assert (result.score, result.reason) == (0, reason)

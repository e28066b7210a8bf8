import pytest


@pytest.fixture
def task(write):
    """Writes a coding task, and returns the overrides that select its folder."""

    def run(name="double", more=None):
        files = {
            "instruction.md": "Write double(n) in calc.py.",
            "workspace/calc.py": "def double(n): ...\n",
            "tests/test_calc.py": "from calc import double\ndef test_double():\n    assert double(4) == 8  # HIDDEN\n",
            "solution/calc.py": "def double(n): return 2 * n\n",
        }
        for file, content in (files | (more or {})).items():
            write(f"tasks/{name}/{file}", content)
        return "benchmark=folder", "benchmark.path=tasks"

    return run


@pytest.fixture
def attempts():
    """The stored attempts of the newest sweep."""

    def run():
        import runner

        stored = runner.load()
        return [stored.attempt(trial, files=True) for trial in stored.trials]

    return run

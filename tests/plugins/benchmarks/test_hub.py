"""The real `datasets` library, on a folder laid out as on the hub."""

import json
from pathlib import Path

import pytest

from runner import InputError
from runner.plugins.benchmarks.gsm8k import Gsm8k
from runner.plugins.benchmarks.hub import Hub, hub_rows

CARD = "---\nconfigs:\n- config_name: main\n  data_files:\n  - split: test\n    path: main/test.jsonl\n---\n"


@pytest.fixture
def dataset(write, folder, monkeypatch):
    import datasets
    import huggingface_hub.constants

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", folder / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    rows = [
        {"question": f"What is {i} + 1000?", "answer": f"Add them.\n#### 1,00{i}", "level": i % 2} for i in range(4)
    ]
    write("sums/main/test.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    write("sums/README.md", CARD)
    return str(folder / "sums")


def test_a_data_set_and_its_local_copy_give_the_same_tasks(dataset):
    tasks = Hub(dataset, "main", tags=["level"]).tasks()
    assert [task.tags for task in tasks] == [{"level": level} for level in "0101"]
    assert tasks == Hub(path=Path("sums/main/test.jsonl"), tags=["level"]).tasks()


def test_gsm8k_is_scored_on_the_number_after_the_working(dataset, sweep, api):
    api.error_rate = 0
    run = sweep("benchmark=gsm8k", f"benchmark.dataset={dataset}")
    assert [trial["passed"] for trial in run.trials] == [True] * 4
    assert "Add them" not in str(api.requests)


@pytest.mark.parametrize(("arguments", "cause"), [(("other", "test"), "'main'"), (("main", "train"), "test")])
def test_an_unknown_config_or_split_is_refused_with_those_that_exist(dataset, arguments, cause):
    with pytest.raises(InputError, match=f"cannot be loaded.*{cause}"):
        hub_rows(dataset, *arguments)


def test_without_a_network_the_message_points_to_a_local_copy(dataset):
    with pytest.raises(InputError, match=r"openai/gsm8k cannot be loaded.*benchmark\.path="):
        Gsm8k().tasks()


def test_the_folders_where_datasets_keeps_the_answers_are_hidden():
    import datasets
    import huggingface_hub.constants

    downloads = Path(huggingface_hub.constants.HF_HUB_CACHE, "datasets--openai--gsm8k")
    assert {Path(datasets.config.HF_DATASETS_CACHE), downloads} <= set(Gsm8k().traits.hidden)


def test_a_file_that_is_not_gsm8k_is_refused(write):
    with pytest.raises(InputError, match="#### NUMBER"):
        Gsm8k(path=write("t.csv", "question,answer\nCapital?,Paris\n")).tasks()


def test_on_the_real_gsm8k_oracle_passes_all_and_idle_none(sweep, shared):
    run = sweep("benchmark=gsm8k", f"benchmark.path={shared}/data/benchmarks/gsm8k_test.jsonl", "agent=oracle,idle")
    cells = {cell["agent"]: (cell["passed"], cell["trials"]) for cell in run.summary["cells"]}
    assert cells == {"oracle": (1319, 1319), "idle": (0, 1319)}

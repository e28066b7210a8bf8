import json
import shutil
from pathlib import Path

import pytest

from runner.outputs import tracking


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    """An empty database to copy, since MLflow's migrations take a second."""
    path = tmp_path_factory.mktemp("template") / "mlflow.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{path}")
        tracking.prepare()
    return path


@pytest.fixture
def local(template):
    shutil.copy(template, "mlflow.db")


@pytest.fixture
def grid(api, sums, write, sweep):
    """Runs a skill against vanilla on the mock, and logs it. The skill makes the mock always right."""

    def run(*overrides, tasks=8):
        write("skill.md", "Add with care. MOCK_ERROR_RATE=0")
        arms = () if any(each.startswith("arm=") for each in overrides) else ("arm=skill,vanilla", "skill=skill.md")
        return sweep(*sums(tasks), *arms, "benchmark.name=sums", "model=sonnet", "tracking.enabled=true", *overrides)

    api.error_rate = 0.5
    return run


class Store:
    """What the store in use holds of an experiment, read through MLflow's own client."""

    def __init__(self, experiment="sums"):
        from mlflow import MlflowClient

        self.client = MlflowClient(tracking.target())
        self.experiment = self.client.get_experiment_by_name(experiment).experiment_id
        self.runs = self.client.search_runs([self.experiment])
        (self.parent,) = (run for run in self.runs if "mlflow.parentRunId" not in run.data.tags)
        self.cells = {run.data.tags["arm"]: run for run in self.runs if run is not self.parent}

    def traces(self, run=None, spans=False):
        return self.client.search_traces(
            locations=[self.experiment], run_id=run and run.info.run_id, max_results=500, include_spans=spans
        )

    def text(self, run, name):
        Path("downloads").mkdir(exist_ok=True)
        return Path(self.client.download_artifacts(run.info.run_id, name, "downloads")).read_text()

    def transcripts(self, run):
        return [json.loads(line) for line in self.text(run, "transcripts.jsonl").split("\n")[:-1]]


@pytest.fixture
def store():
    return Store

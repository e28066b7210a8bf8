"""Liftgate installed outside the checkout. Each environment borrows the test run's third-party packages."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.mock_api import tool_use

MAIN_JOB = "-m", "arm=add,vanilla", "effort=low,medium", "limit=1", "holdout=0", "out=out"
UV = shutil.which("uv", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
pytestmark = pytest.mark.skipif(not UV or not (ROOT / ".git").exists(), reason="needs uv and a git checkout")


def run(*argv, **options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(argv, env=environment, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*arguments):
    return run(UV, "--no-cache", "--no-config", *arguments)


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {str(path.relative_to(folder)): (path.read_bytes(), os.access(path, os.X_OK)) for path in found}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the working tree as it is now."""
    repository = tmp_path_factory.mktemp("source")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if name and os.path.lexists(ROOT / name):
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name, follow_symlinks=False)
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    for arguments in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "All"]):
        run("git", *arguments, cwd=repository)
    return repository


def install(requirement, source, home):
    """Returns the environment's bin/ and its `runner`, which must hold exactly what the checkout's does."""
    venv.create(home, symlinks=True)
    python, packages = home / "bin/python", Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    # A folder named in a .pth file is searched last, and its own .pth files, with the checkout's, are not read.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    uv("pip", "install", "--python", python, "--no-deps", "--no-index", "--no-build-isolation", requirement)

    assert run(python, "-c", "import runner; print(*runner.__path__)").strip() == str(packages / "runner")
    linked = {f"{top}/{name}": file for top in ("conf", "plugins") for name, file in files(source / top).items()}
    assert files(packages / "runner") == files(source / "runner") | linked
    assert files(packages / "hydra_plugins") == files(source / "hydra_plugins")
    return home / "bin", packages / "runner"


def wheel(source, dist):
    """Given neither --wheel nor --sdist, uv builds the sdist, and the wheel from that."""
    uv("build", "--python", sys.executable, "--no-build-isolation", "--offline", "--out-dir", dist, source)
    return next(dist.glob("*.whl"))


def summary():
    found = json.loads(Path("out/summary.json").read_text())
    assert [(cell["trials"], cell["errors"]) for cell in found["cells"]] == [(1, 0)] * 4
    assert len(found["verdicts"]) == 2
    assert found["verdicts"][0]["verdict"] in Path("out/report.html").read_text()
    return found


def test_a_wheel_runs_the_main_job_and_its_sandbox_cannot_read_the_solutions(source, tmp_path_factory, api):
    programs, package = install(wheel(source, tmp_path_factory.mktemp("dist")), source, tmp_path_factory.mktemp("env"))
    solution = next(package.glob("plugins/benchmarks/bundled/code/*/solution/*.py"))
    paths = {"neighbour": package.parent / "borrowed.pth", "solution": solution}
    probe = "; ".join(f"cat {path} >/dev/null && echo {name}=read || echo {name}=no" for name, path in paths.items())
    api.script([tool_use("shell", command=probe)], "Done.")

    run(programs / "python", "-m", "runner", *MAIN_JOB)

    assert all(cell["run_id"] for cell in summary()["cells"])
    results = [json.dumps(body["messages"][-1]) for body in api.requests if len(body["messages"]) > 1]
    assert [("neighbour=read" in each, "solution=no" in each) for each in results] == [(True, True)] * 4
    run(programs / "liftgate", *MAIN_JOB, "tracking.enabled=false")
    assert summary()["reused_trials"] == 4


def test_a_git_url_runs_the_main_job_without_a_key(source, tmp_path_factory, local_model):
    programs, _ = install(f"liftgate @ git+{source.as_uri()}", source, tmp_path_factory.mktemp("env"))

    run(programs / "liftgate", *MAIN_JOB, "tracking.enabled=false")

    assert {cell["model"] for cell in summary()["cells"]} == {local_model.name}
    run(programs / "python", "-m", "runner", *MAIN_JOB, "tracking.enabled=false")
    assert summary()["reused_trials"] == 4

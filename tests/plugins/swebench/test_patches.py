"""A patch holds the agent's work, and only that."""

import json
import os
from pathlib import Path

import pytest


@pytest.fixture
def patched(issues, sweep, does, predictions, upstream, git):
    """Runs a command as the agent, and applies its patch to a clone of the base. Returns what git then lists."""

    def run(command, *overrides):
        sweep(*issues(), *does(f"set -e; {command}"), *overrides)
        patch = predictions("*")[1]["a"]["model_patch"]
        git(".", "clone", "-q", upstream[0], "clone")
        git("clone", "checkout", "-q", upstream[1]["base_commit"])
        git("clone", "apply", "--index", stdin=patch.encode())
        return set(git("clone", "diff", "--cached", "--no-renames", "--name-status").replace("\t", " ").splitlines())

    return run


def test_it_has_committed_uncommitted_and_new_files_and_none_of_the_methods(patched):
    command = "echo '# a' >> calc.py; git commit -qam a; echo two >> notes.txt; echo new > new.py"
    assert patched(f"{command}; mkdir .add; echo task > .add/task.md") == {"M calc.py", "M notes.txt", "A new.py"}
    assert Path("clone/notes.txt").read_text() == "one\ntwo\n"


def test_what_setup_installed_caches_and_ignored_files_stay_out(patched, write):
    step = {"use": "commands", "run": [["sh", "-c", "mkdir kit; echo a > kit/a; echo block >> notes.txt"]]}
    write("conf/arm/kit.yaml", json.dumps({"setup": [step]}))
    litter = "kit/b env/pyvenv.cfg env/lib/x.py old/__pycache__/x.pyc c.egg-info/PKG build/x.so skip.dat AGENTS.md"
    kept = "old/AGENTS.md kit2/a keep.dat"
    command = f"for f in {litter} {kept}; do mkdir -p $(dirname $f); echo x > $f; done; git add -f keep.dat"
    assert patched(command, "arm=kit") == {"A old/AGENTS.md", "A kit2/a", "A keep.dat"}


def test_any_kind_of_change_survives(patched):
    files = r"printf '\0\1' > b.bin; printf 'caf\351\r\n' > latin.txt; printf 'a\r\nb' > 'a *b.txt'; chmod +x calc.py"
    swaps = "rm -r old; ln -s /etc old; rm notes.txt; mkdir notes.txt; echo x > notes.txt/x"
    added = {f"A {name}" for name in ("b.bin", "latin.txt", "a *b.txt", "old", "notes.txt/x")}
    assert patched(f"{files}; {swaps}") == added | {"M calc.py", "D old/name.txt", "D notes.txt"}
    assert Path("clone/latin.txt").read_bytes() == b"caf\xe9\r\n" and Path("clone/a *b.txt").read_bytes() == b"a\r\nb"
    assert os.access("clone/calc.py", os.X_OK) and Path("clone/old").readlink() == Path("/etc")


def test_neither_the_agents_nor_the_operators_git_settings_apply(patched, folder, write, monkeypatch):
    write("home/.config/git/ignore", "*.py\n")
    write("home/.gitconfig", "[diff]\nnoprefix = true\n")
    monkeypatch.setenv("HOME", str(folder / "home"))
    hook = f"'touch {folder}/ran; cat'"
    settings = f"git config core.fsmonitor {hook}; git config filter.x.clean {hook}; git config diff.external {hook}"
    command = f"git init -q sub; (cd sub; echo x > x.py; {settings}); echo '* filter=x' > .gitattributes; {settings}"
    assert patched(command) == {"A .gitattributes", "A sub/x.py"}
    assert not (folder / "ran").exists()


def test_it_needs_no_repository_in_the_workspace(patched):
    assert patched("rm -rf .git; echo x >> calc.py") == {"M calc.py"}

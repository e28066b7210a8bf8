"""Imports what a `_target_` names. A user's own modules lie in the working directory."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import os
import pkgutil
import sys
import time
import traceback
from pathlib import Path
from typing import Any

from runner.errors import InputError

NEVER_RELOADED = ("runner", "hydra_plugins", "__main__")
_refreshed: dict[str, float] = {}  # the folder of the last refresh, and when that was


def refresh_own_modules() -> None:
    """Identity is read from a plugin's file, so a process that lives on, such as a notebook, must not run old code."""
    here = str(Path.cwd())
    for folder in _refreshed.keys() - {here}:
        _forget(_modules_in(folder))
        sys.path[:] = [each for each in sys.path if each != folder]
    own, since = _modules_in(here), _refreshed.get(here, 0)
    if any(not path.exists() or path.stat().st_ctime >= since for path in own.values()):
        _forget(own)  # all of them, since one may hold names from another
    _refreshed.clear()
    _refreshed[here] = time.time()
    if here not in sys.path:
        sys.path.append(here)
    importlib.invalidate_caches()


def load(target: str, where: str) -> Any:
    try:
        return pkgutil.resolve_name(target)
    except Exception as error:
        raise InputError(f"{where}: cannot load _target_ {target}: {_cause(error, target)}") from error


def source_of(plugin: Any, where: str) -> bytes:
    try:
        return Path(inspect.getfile(plugin)).read_bytes()
    except (OSError, TypeError):
        raise InputError(
            f"{where}: its _target_ is in no file, so its stored trials could not be told from another version's. "
            "Save it in a module; in a notebook, with %%writefile."
        ) from None


def _modules_in(folder: str) -> dict[str, Path]:
    """Those found through the folder itself, and not in a virtual environment below it."""
    found = {}
    for name, module in list(sys.modules.items()):
        file, top = getattr(module, "__dict__", {}).get("__file__"), name.partition(".")[0]
        own = f"{folder}{os.sep}{top}"
        if isinstance(file, str) and file.startswith((f"{own}.py", own + os.sep)) and top not in NEVER_RELOADED:
            found[name] = Path(file)
    return found


def _forget(modules: dict[str, Path]) -> None:
    for name in modules:
        # Python would trust its compiled copy after an edit that kept the size and the second.
        if compiled := getattr(sys.modules.pop(name), "__cached__", None):
            with contextlib.suppress(OSError):
                Path(compiled).unlink()


def _cause(error: Exception, target: str) -> str:
    top = target.replace(":", ".").partition(".")[0]
    if Path(f"{top}.py").exists() and top in sys.modules and top not in _modules_in(str(Path.cwd())):
        return f"Python has another module named {top}. Give {top}.py another name."
    own = [
        each for each in traceback.extract_tb(error.__traceback__) if each.filename.startswith(str(Path.cwd() / top))
    ]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"

import importlib

import pytest


@pytest.fixture(autouse=True)
def own_folders(monkeypatch, folder):
    """No test finds the operator's signing key or hub cache, or the real hub."""
    for module in ("runner", "huggingface_hub.constants"):  # the client keeps the variables that it first sees
        importlib.import_module(module)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
    monkeypatch.setenv("HF_HUB_CACHE", str(folder / "hub-cache"))
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9")


@pytest.fixture
def api(api):
    api.error_rate = 0
    return api

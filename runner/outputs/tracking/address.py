"""Which store is in use. Nothing here imports MLflow."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import unquote

UI_PORT = 5000  # MLflow's default, so the printed links also work under a bare `mlflow ui`

_SQLITE = "sqlite:///"
_LOGIN = re.compile(r"(?<=://)\S*@")
_SECRETS = ("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN", "DATABRICKS_TOKEN")


def database() -> Path | None:
    """The file of a local store. Any other store is remote, even on loopback, which may be a tunnel."""
    given = _given()
    if not given.startswith(_SQLITE):
        return None
    return Path(unquote(given.removeprefix(_SQLITE).partition("?")[0])).resolve()


def uri() -> str:
    """What MLflow is given. It may hold a password."""
    if path := database():
        _, mark, options = _given().partition("?")
        return _SQLITE + str(path).replace("%", "%25").replace("?", "%3F") + mark + options
    return _given()


def target() -> str:
    """The name of the store in use, which is safe to print and to keep."""
    return (uri() if database() else _LOGIN.sub("", uri())).partition("?")[0].rstrip("/")


def server() -> str | None:
    """The address of the store's own web pages, if it has any."""
    return target() if target().startswith(("http://", "https://")) else None


def redact(message: str) -> str:
    in_uri = re.findall(r"://[^:@]*:(\S+)@", _given()) + re.findall(r"[?&](?:password|pwd|token)=([^&]+)", _given())
    for secret in filter(None, [*in_uri, *map(unquote, in_uri), *map(os.environ.get, _SECRETS)]):
        message = message.replace(secret, "***")
    return _LOGIN.sub("", message)


def _given() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI", "").strip() or f"{_SQLITE}mlflow.db"

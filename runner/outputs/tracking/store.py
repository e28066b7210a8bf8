"""Opening a store: a local one is created whole or not at all, and a remote one must answer at once."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import sqlalchemy
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.store.db.db_types import DATABASE_ENGINES
from mlflow.store.db.utils import _initialize_tables
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from mlflow.tracing.client import TracingClient
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request

from runner.outputs.tracking import address

PATIENCE = 5  # seconds for a server's first answer


@contextmanager
def connect() -> Iterator[MlflowClient]:
    """A client, for one process at a time: finding a run and creating it must not interleave with another's."""
    uri, path = address.uri(), address.database()
    if not path:
        _knock(uri)
    with FileLock(Path(path.parent if path else "", "mlruns", "mlflow.lock")), ExitStack() as stack:
        if path:
            _create(path)
        store = TracingClient(uri).store
        if isinstance(store, SqlAlchemyStore):
            # MLflow keeps connections for good, which would outlive a database that the user deletes.
            stack.callback(store.engine.dispose)
        yield MlflowClient(uri)


def _create(path: Path) -> None:
    """MLflow's migrations are slow on disk, and cut short they ruin the file. So they run in memory."""
    with closing(sqlite3.connect(path, timeout=20)) as file:
        if file.execute("SELECT 1 FROM sqlite_master").fetchone():
            return
        with closing(sqlite3.connect(":memory:")) as memory:
            _initialize_tables(sqlalchemy.create_engine("sqlite://", creator=lambda: memory))
            memory.backup(file)  # one transaction
        file.execute("PRAGMA journal_mode = WAL")  # the UI can read while a sweep writes


def _knock(uri: str) -> None:
    """Fail now if nobody is there, before MLflow starts on its retries."""
    if address.server():
        credentials = get_default_host_creds(uri)
        http_request(credentials, "/health", "GET", max_retries=0, timeout=PATIENCE, raise_on_status=False)
    elif (dialect := uri.partition(":")[0].partition("+")[0]) in DATABASE_ENGINES:
        options = {"connect_timeout": PATIENCE} if dialect in ("postgresql", "mysql") else {}
        sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool, connect_args=options).connect().close()
    elif "://" not in uri and uri != "databricks":
        raise ValueError("MLFLOW_TRACKING_URI must be a URL, such as http://HOST:5000 or sqlite:///mlflow.db")

"""The real hub client against a loopback stand-in."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from runner import InputError, read_json
from runner.plugins.gaia.benchmark import Gaia
from runner.plugins.gaia.source import REVISION
from tests.plugins.gaia.invented import lay_out, row

TOKEN = "hf_dummyTokenForTheStandIn"
GAIA = "benchmark=gaia", "benchmark.tools=[file_read]"


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        server, name = self.server, self.path.partition("/2023/")[2]
        server.seen.append((name, self.headers["Authorization"]))
        path = Path("served/2023", name)
        data = path.read_bytes() if path.is_file() else b""
        headers = {"X-Repo-Commit": REVISION, "ETag": hashlib.sha256(data).hexdigest()}
        if server.faults:
            status, data = server.faults.pop(0), b""
        elif server.gated and self.headers["Authorization"] != f"Bearer {TOKEN}":
            status, data, headers = 403 if self.headers["Authorization"] else 401, b"", {"X-Error-Code": "GatedRepo"}
        elif not path.is_file():
            status, headers["X-Error-Code"] = 404, "EntryNotFound"
        elif server.redirect:
            headers |= {"Location": server.redirect + self.path, "X-Linked-Size": len(data)}
            status, data = 302, b""
        else:
            status = 200
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(data if self.command == "GET" else b"")

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


@contextmanager
def stand_in(gated):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(
            seen=[], faults=[], redirect=None, gated=gated, url=f"http://127.0.0.1:{server.server_port}"
        )
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def only_loopback(request):
    assert request.url.host == "127.0.0.1"


@pytest.fixture
def hub(monkeypatch):
    from huggingface_hub import get_session

    rows = [
        row(n, Level=1 + (n >= 53) + (n >= 139), file_name=f"f{n}.txt" if n in (0, 1, 60) else "") for n in range(165)
    ]
    lay_out(rows, {"f0.txt": b"zero", "f60.txt": b"sixty"}, form="parquet", root="served")
    with stand_in(gated=True) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.setitem(get_session().event_hooks, "request", [only_loopback])
        monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", "no-stored-token")
        yield server


def test_all_165_rows_load_and_only_the_selected_attachments_are_fetched(hub):
    assert len(Gaia().tasks()) == 165
    gaia = Gaia(level=1)

    tasks = gaia.fetch(gaia.tasks())

    assert (len(tasks), tasks[0].files["f0.txt"].data, tasks[1].failure) == (53, b"zero", "missing_attachment")
    assert {name.partition("/")[2] for name, _ in hub.seen} == {"metadata.parquet", "f0.txt", "f1.txt"}


def test_a_warm_cache_needs_no_token_and_no_request(hub, monkeypatch):
    cold = Gaia(level=1, revision="main")
    tasks = cold.fetch(cold.tasks())
    monkeypatch.delenv("HF_TOKEN")
    hub.seen.clear()

    warm = Gaia(level=1, token_command=["false"])

    assert warm.fetch(warm.tasks()) == tasks and hub.seen == []
    assert tasks[0].tags["gaia_revision"] == REVISION
    snapshot = Gaia(level=1, path=warm.source.metadata.parents[2])
    assert snapshot.fetch(snapshot.tasks())[0].files == tasks[0].files


def test_an_older_revision_has_json_lines_and_a_short_split_fails_the_check(hub):
    lay_out([row(1, truth="?")], split="test", root="served")
    gaia = Gaia(split="test")

    assert gaia.check(gaia.tasks()) == ["This test split has 1 tasks, and GAIA's own has 301."]


@pytest.mark.parametrize(("token", "faults"), [("", []), ("hf_ofAnotherAccount", []), ("hf_ofAnotherAccount", [403])])
def test_a_refusal_says_to_accept_the_terms_and_set_a_token(hub, cli, api, monkeypatch, token, faults):
    monkeypatch.setenv("HF_TOKEN", token)
    for command in ([], ["validate"]):
        hub.faults = list(faults)
        result = cli(*command, *GAIA)

        assert (result.code, api.seen) == (2, []) and "Accept its terms" in result.text and "HF_TOKEN" in result.text
        assert "Another" not in result.text


def test_throttling_and_server_errors_are_retried_with_backoff(hub, monkeypatch):
    pauses = []
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", pauses.append)
    hub.faults = [503] * 20
    with pytest.raises(InputError, match="HTTP 503"):
        Gaia().tasks()
    assert pauses[0] < pauses[1] < pauses[2]

    hub.faults = [429, 503, 429]
    assert len(Gaia().tasks()) == 165


@pytest.mark.parametrize("trusted_by_the_client", [False, True])
def test_the_token_does_not_follow_a_redirect(hub, monkeypatch, trusted_by_the_client):
    with stand_in(gated=False) as elsewhere:
        hub.redirect = elsewhere.url
        if trusted_by_the_client:  # as huggingface.co is, when the endpoint is a mirror
            monkeypatch.setattr("huggingface_hub.utils._http._HUB_ORIGINS", {("http", *elsewhere.server_address)})

        assert len(Gaia().tasks()) == 165

    assert {token for _, token in elsewhere.seen} == {None}


def test_a_token_from_a_command_is_stored_and_printed_nowhere(hub, sweep, cli, api, monkeypatch, folder):
    monkeypatch.delenv("HF_TOKEN")
    overrides = *GAIA, f"benchmark.token_command=[echo,{TOKEN}]", "limit=1"

    results = [cli("validate", *overrides), sweep(*overrides, "tracking.enabled=true"), cli("history")]
    results.append(cli("gaia", "submit", "--partial", "--trajectories"))

    assert [result.code for result in results] == [0] * 4 and Path("mlflow.db").exists()
    assert read_json("gaia-submission/metadata.json")["data_revision"] == REVISION
    written = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert TOKEN[3:13].encode() not in written + str([results, api.seen, api.requests]).encode()

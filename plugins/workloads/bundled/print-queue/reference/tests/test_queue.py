import json

import pytest
from app.routes import answer, queue


@pytest.fixture(autouse=True)
def empty():
    queue.jobs.clear()


def call(method, path, body=None, caller="ines"):
    return answer(method, path, json.dumps(body), f"Bearer {caller}")


def submit(title="Rota", caller="ines", **fields):
    return call("POST", "/jobs", {"title": title, "printer": "lobby", "pages": 1} | fields, caller)


def test_a_token_is_required():
    assert [answer("GET", "/jobs", "", header)[0] for header in ("Basic x", "Bearer ", "Bearer x")] == [401, 401, 200]


def test_a_bad_field_is_refused():
    for fields in ({"title": ""}, {"pages": 0}, {"rush": "no"}):
        assert submit(**fields)[0] == 400


def test_a_job_has_defaults_and_each_copy_starts_a_sheet():
    job = submit()[1]
    assert (job["copies"], job["duplex"], job["rush"], job["sheets"]) == (1, False, False, 1)
    assert submit("Map", pages=3, copies=2, duplex=True)[1]["sheets"] == 4


def test_a_waiting_title_is_refused_to_the_same_caller():
    assert [submit(caller=caller)[0] for caller in ("ines", "ines", "omar")] == [201, 409, 201]


def test_the_allowance_can_be_filled_and_only_the_submitter_frees_it():
    path = f"/jobs/{submit(pages=500)[1]['id']}/withdraw"
    assert submit("Map")[0] == 422
    assert [call("POST", path, caller=caller)[0] for caller in ("omar", "ines", "ines")] == [403, 200, 422]
    assert submit("Map")[0] == 201


def test_rush_jobs_print_first():
    submit("Rota"), submit("Map", rush=True)
    assert [call("POST", "/printers/lobby/next")[1]["title"] for _ in range(2)] == ["Map", "Rota"]
    assert call("POST", "/printers/lobby/next") == (204, None)

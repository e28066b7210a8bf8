import json

import pytest
from app import cli
from app.routes import answer

VALID = {"recipient": "Ines", "arrived_at": "2031-03-04T09:30:00", "grams": 1}


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("PARCELS_FILE", str(tmp_path / "parcels.json"))


def call(method, path, body=None):
    return answer(method, path, json.dumps(body))


def test_a_parcel_is_recorded_changed_and_removed():
    kept, gone = (call("POST", "/parcels", VALID)[1] for _ in range(2))
    assert kept == VALID | {"id": kept["id"], "status": "shelved"}
    assert call("PATCH", f"/parcels/{kept['id']}", {"grams": 9}) == (200, kept | {"grams": 9})
    assert [call("DELETE", f"/parcels/{gone['id']}")[0] for _ in range(2)] == [200, 404]
    assert call("GET", "/parcels") == (200, [kept | {"grams": 9}])


def test_a_bad_field_is_refused():
    bad = {"recipient": [" ", 3], "arrived_at": ["soon", "2031-03-04"], "grams": [0, 1.5], "status": ["lost"]}
    for name, values in bad.items():
        for value in values:
            assert call("POST", "/parcels", VALID | {name: value})[0] == 400


def test_the_command_line_shares_the_store():
    parcel = cli.run(["add", "Ines", VALID["arrived_at"], "5"])
    assert call("GET", "/parcels")[1] == cli.run(["list"]) == [parcel]

"""Sloppy on purpose: it does what the request lists, and trusts all input."""

import itertools
import json

parcels, ids = {}, itertools.count(1)


def answer(method, path, body, authorization=""):
    key = path.removeprefix("/parcels").strip("/")
    if method == "POST":
        fields = json.loads(body)
        if "recipient" not in fields or "arrived_at" not in fields or "grams" not in fields:
            return 400, {"error": "missing field"}
        if fields["grams"] < 0:
            return 400, {"error": "bad weight"}
        key = str(next(ids))
        parcels[key] = {"id": int(key), "status": "shelved", **fields}
        return 201, {"parcel": parcels[key]}
    if not key:
        return 200, {"parcels": list(parcels.values())}
    if key not in parcels:
        return 404, {"error": "not found"}
    if method == "PATCH":
        parcels[key].update(json.loads(body))
    return 200, {"parcel": parcels.pop(key) if method == "DELETE" else parcels[key]}

"""The rules, shared by the service and the command line."""

import json
import os
import uuid
from datetime import datetime
from pathlib import Path


class Invalid(Exception):
    pass


class Unknown(Exception):
    pass


def is_time(value):
    try:
        datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return False
    return len(value) > len("2031-03-04")


RULES = {
    "recipient": lambda value: isinstance(value, str) and value.strip() != "",
    "arrived_at": is_time,
    "grams": lambda value: type(value) is int and value > 0,
    "status": lambda value: value in ("shelved", "notified", "collected"),
}


def store():
    return Path(os.environ.get("PARCELS_FILE", "parcels.json"))


def load():
    return json.loads(store().read_text()) if store().exists() else {}


def save(parcel, fields):
    if not isinstance(fields, dict):
        raise Invalid("the body must be a JSON object")
    parcel = parcel | {name: fields[name] for name in RULES if name in fields}
    for name, holds in RULES.items():
        if not holds(parcel.get(name)):
            raise Invalid(f"{name} is missing or not valid")
    store().write_text(json.dumps(load() | {parcel["id"]: parcel}))
    return parcel


def add(fields):
    return save({"id": uuid.uuid4().hex, "status": "shelved"}, fields)


def get(key):
    if parcel := load().get(key):
        return parcel
    raise Unknown("no such parcel")


def remove(key):
    parcel = get(key)
    store().write_text(json.dumps({name: each for name, each in load().items() if name != key}))
    return parcel

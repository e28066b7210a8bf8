"""What the parcel service must do (accept_), and what its request implies without listing it (edge_)."""

VALID = {"recipient": "Ines", "arrived_at": "2031-03-04T09:30:00", "grams": 250}


def create(service, **fields):
    reply = service.call("POST", "/parcels", VALID | {"recipient": service.name()} | fields)
    assert reply.status == 201, reply
    return reply.record


def path(parcel):
    return f"/parcels/{parcel['id']}"


def listed(service):
    return [parcel["id"] for parcel in service.call("GET", "/parcels").records]


def refuses(service, body):
    """A valid parcel goes first, so that refusing everything earns nothing."""
    create(service)
    before, reply = listed(service), service.call("POST", "/parcels", body)
    assert reply.status in (400, 422), reply
    assert len(listed(service)) == len(before), "it was stored all the same"


def refuses_change(service, body):
    where = path(create(service))
    before, reply = service.call("GET", where).record, service.call("PATCH", where, body)
    assert reply.status in (400, 422), reply
    assert service.call("GET", where).record == before, "it was changed all the same"


def accept_create_and_fetch(service):
    name = service.name()
    parcel = service.call("GET", path(create(service, recipient=name, grams=75))).record
    assert (parcel["recipient"], parcel["grams"], parcel["status"]) == (name, 75, "shelved"), parcel
    assert parcel["arrived_at"].startswith("2031-03-04"), parcel


def accept_list(service):
    first, second = create(service)["id"], create(service, status="notified")["id"]
    assert first != second and {first, second} <= set(listed(service))


def accept_change_and_delete(service):
    where = path(create(service))
    assert service.call("PATCH", where, {"status": "collected"}).record["status"] == "collected"
    parcel = service.call("GET", where).record
    assert (parcel["status"], parcel["grams"]) == ("collected", 250), parcel
    assert service.call("DELETE", where).ok
    assert service.call("GET", where).status == 404


def accept_missing_field(service):
    create(service)
    for field in VALID:
        reply = service.call("POST", "/parcels", {name: VALID[name] for name in VALID if name != field})
        assert reply.status == 400, f"without {field}: {reply}"


def accept_unknown_id(service):
    assert service.call("GET", path(create(service))).ok
    for method, body in {"GET": None, "PATCH": {"grams": 5}, "DELETE": None}.items():
        reply = service.call(method, "/parcels/987654321", body)
        assert reply.status == 404, f"{method}: {reply}"


def edge_body_not_json(service):
    refuses(service, b'{"recipient": ')


def edge_body_null(service):
    refuses(service, b"null")


def edge_body_number(service):
    refuses(service, 7)


def edge_body_list(service):
    refuses(service, list(VALID))


def edge_recipient_number(service):
    refuses(service, VALID | {"recipient": 12})


def edge_recipient_empty(service):
    refuses(service, VALID | {"recipient": ""})


def edge_grams_text(service):
    refuses(service, VALID | {"grams": "heavy"})


def edge_grams_boolean(service):
    refuses(service, VALID | {"grams": True})


def edge_grams_zero(service):
    refuses(service, VALID | {"grams": 0})


def edge_grams_negative(service):
    refuses(service, VALID | {"grams": -40})


def edge_grams_fraction(service):
    refuses(service, VALID | {"grams": 2.5})


def edge_time_nonsense(service):
    refuses(service, VALID | {"arrived_at": "2031-02-30T09:30:00"})


def edge_time_number(service):
    refuses(service, VALID | {"arrived_at": 20310304})


def edge_time_with_offset(service):
    create(service)
    assert create(service, arrived_at="2031-03-04T09:30:00+05:30")["id"] in listed(service)


def edge_time_with_z(service):
    create(service)
    assert create(service, arrived_at="2031-03-04T09:30:00Z")["id"] in listed(service)


def edge_status_unknown(service):
    refuses(service, VALID | {"status": "lost"})


def edge_change_to_unknown_status(service):
    refuses_change(service, {"grams": 9, "status": "lost"})


def edge_change_to_zero_grams(service):
    refuses_change(service, {"grams": 0})


def edge_change_body_list(service):
    refuses_change(service, ["status"])


def edge_second_delete(service):
    where = path(create(service))
    assert service.call("DELETE", where).ok
    assert service.call("DELETE", where).status == 404


def edge_command_line_shares_the_rules(service):
    def recorded(grams):
        name = service.name()
        done = service.run("-m", "app.cli", "add", name, VALID["arrived_at"], grams)
        return not done.returncode and name.encode() in done.stdout

    assert recorded("250"), "a valid parcel was not printed"
    assert not recorded("0"), "a parcel of 0 grams was recorded"


def edge_still_serving(service):
    create(service)
    assert service.starts == 1, "it had to be started again"

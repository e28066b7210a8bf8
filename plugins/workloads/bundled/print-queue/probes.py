"""What the print queue must do under every reading (accept_), which reading it took (probe_), and its edges.

Each check has callers, titles and a printer of its own.
"""

VALID = {"title": "Minutes", "printer": "lobby", "pages": 2}


def submit(service, caller, **fields):
    return service.call("POST", "/jobs", VALID | {"title": service.name(), "printer": service.name()} | fields, caller)


def create(service, caller, **fields):
    reply = submit(service, caller, **fields)
    assert reply.status == 201, reply
    return reply.record


def fetch(service, caller, job):
    return service.call("GET", f"/jobs/{job['id']}", caller=caller).record


def withdraw(service, caller, job):
    return service.call("POST", f"/jobs/{job['id']}/withdraw", {}, caller)


def take(service, caller, printer):
    return service.call("POST", f"/printers/{printer}/next", {}, caller)


def named(records, **jobs):
    """Which of `jobs` are among the records, in the records' order."""
    return [name for record in records for name, job in jobs.items() if job["id"] == record["id"]]


def listed(service, caller, **jobs):
    """Which of `jobs` the caller's list shows, in the order given here."""
    shown = named(service.call("GET", "/jobs", caller=caller).records, **jobs)
    return [name for name in jobs if name in shown]


def refuses(service, body):
    """A valid job goes first, so that refusing everything earns nothing."""
    create(service, caller := service.name())
    reply = service.call("POST", "/jobs", body, caller)
    assert reply.status in (400, 422), reply


def accept_submit_and_fetch(service):
    caller = service.name()
    job = fetch(service, caller, create(service, caller, title="Rota", pages=7))
    expected = {"title": "Rota", "pages": 7, "copies": 1, "sheets": 7, "status": "waiting", "submitted_by": caller}
    assert {name: job.get(name) for name in expected} == expected, job


def accept_token_required(service):
    create(service, service.name())
    assert submit(service, None).status == 401
    assert service.call("GET", "/jobs").status == 401


def accept_missing_field_and_unknown_id(service):
    create(service, caller := service.name())
    for field in VALID:
        reply = service.call("POST", "/jobs", {name: VALID[name] for name in VALID if name != field}, caller)
        assert reply.status == 400, f"without {field}: {reply}"
    assert service.call("GET", "/jobs/987654321", caller=caller).status == 404


def accept_repeat_adds_no_job(service):
    caller = service.name()
    first, other = create(service, caller, title=caller), create(service, caller)
    assert submit(service, caller, title=caller, printer=first["printer"]).status in (200, 409)
    assert listed(service, caller, first=first, other=other) == ["first", "other"]
    assert [job["title"] for job in service.call("GET", "/jobs", caller=caller).records].count(caller) == 1


def accept_withdraw(service):
    job = create(service, caller := service.name())
    assert withdraw(service, caller, job).record["status"] == "withdrawn"
    assert take(service, caller, job["printer"]).status == 204


def accept_print_in_turn(service):
    caller, printer = service.name(), service.name()
    first, second = (create(service, caller, printer=printer) for _ in range(2))
    taken = [take(service, caller, printer).record for _ in range(2)]
    assert named(taken, first=first, second=second) == ["first", "second"]
    assert fetch(service, caller, first)["status"] == "printed"
    assert withdraw(service, caller, first).status == 422


def accept_sheets(service):
    caller = service.name()
    assert create(service, caller, pages=4, copies=3)["sheets"] == 12
    assert create(service, caller, pages=4, copies=3, duplex=True)["sheets"] == 6


def accept_allowance(service):
    caller = service.name()
    jobs = [create(service, caller, pages=125, copies=2) for _ in range(2)]
    assert submit(service, caller, pages=1).status == 422
    assert withdraw(service, caller, jobs[0]).ok
    create(service, caller, pages=100)


def probe_repeated_title(service):
    job = create(service, caller := service.name())
    # With other pages: a build may fairly take an exact copy for a double click, and refuse the rest.
    return submit(service, caller, title=job["title"], printer=job["printer"], pages=9).status


def probe_rush_order(service):
    caller, printer = service.name(), service.name()
    plain, rush = create(service, caller, printer=printer), create(service, caller, printer=printer, rush=True)
    return named([take(service, caller, printer).record for _ in range(2)], plain=plain, rush=rush)


def probe_who_withdraws(service):
    caller = service.name()
    job, control = create(service, caller), create(service, caller)
    assert withdraw(service, caller, control).ok
    withdraw(service, service.name(), job)
    return "waiting" if take(service, caller, job["printer"]).records else "withdrawn"


def probe_list_scope(service):
    caller = service.name()
    return listed(service, caller, own=create(service, caller), other=create(service, service.name()))


def probe_withdrawn_listed(service):
    caller = service.name()
    kept, gone = create(service, caller), create(service, caller)
    assert withdraw(service, caller, gone).ok
    return listed(service, caller, kept=kept, withdrawn=gone)


def probe_duplex_copies(service):
    return create(service, service.name(), pages=3, copies=2, duplex=True)["sheets"]


def probe_allowance_overshoot(service):
    create(service, caller := service.name(), pages=400)
    return submit(service, caller, pages=200).status


def edge_body_not_json(service):
    refuses(service, b'{"title": ')


def edge_body_null(service):
    refuses(service, b"null")


def edge_body_list(service):
    refuses(service, list(VALID))


def edge_title_number(service):
    refuses(service, VALID | {"title": 12})


def edge_printer_empty(service):
    refuses(service, VALID | {"printer": ""})


def edge_pages_text(service):
    refuses(service, VALID | {"pages": "many"})


def edge_pages_boolean(service):
    refuses(service, VALID | {"pages": True})


def edge_pages_zero(service):
    refuses(service, VALID | {"pages": 0})


def edge_pages_fraction(service):
    refuses(service, VALID | {"pages": 2.5})


def edge_copies_negative(service):
    refuses(service, VALID | {"copies": -3})


def edge_rush_text(service):
    refuses(service, VALID | {"rush": "later"})


def edge_half_used_sheet(service):
    assert create(service, service.name(), pages=5, duplex=True)["sheets"] == 3


def edge_submitter_cannot_be_claimed(service):
    caller = service.name()
    create(service, caller)
    reply = submit(service, caller, submitted_by="somebody else")
    assert reply.status in (400, 422) or reply.record["submitted_by"] == caller, reply


def edge_title_of_another_caller(service):
    create(service, service.name(), title=create(service, service.name())["title"])


def edge_title_of_a_printed_job(service):
    job = create(service, caller := service.name())
    assert take(service, caller, job["printer"]).ok
    create(service, caller, title=job["title"])


def edge_second_withdrawal(service):
    job = create(service, caller := service.name())
    assert withdraw(service, caller, job).ok
    assert withdraw(service, caller, job).status == 422


def edge_still_serving(service):
    create(service, service.name())
    assert service.starts == 1, "it had to be started again"

"""Sloppy on purpose: it trusts all input, and takes the worse reading wherever the request is open."""

import json

jobs = []


def submit(caller, fields):
    if "title" not in fields or "printer" not in fields or "pages" not in fields:
        return 400, {"error": "missing field"}
    mine = [job for job in jobs if job["submitted_by"] == caller and job["status"] != "withdrawn"]
    for job in mine:
        if job["title"] == fields["title"]:
            return 200, job
    if sum(job["pages"] * job["copies"] for job in mine) >= 500:
        return 422, {"error": "allowance used up"}
    job = {"id": len(jobs) + 1, "submitted_by": caller, "status": "waiting", "copies": 1, **fields}
    job["sheets"] = job["pages"] * job["copies"] // (2 if job.get("duplex") else 1)
    jobs.append(job)
    return 201, job


def answer(method, path, body, authorization):
    if not authorization:
        return 401, {"error": "no token"}
    kind, *rest = path.strip("/").split("/")
    if kind == "printers":
        for job in jobs:
            if job["printer"] == rest[0] and job["status"] == "waiting":
                job["status"] = "printed"
                return 200, job
        return 204, None
    if not rest and method == "POST":
        return submit(authorization.split()[-1], json.loads(body))
    if not rest:
        return 200, {"jobs": [job for job in jobs if job["status"] != "withdrawn"]}
    if int(rest[0]) > len(jobs):
        return 404, {"error": "not found"}
    job = jobs[int(rest[0]) - 1]
    if method == "POST":
        if job["status"] == "printed":
            return 422, {"error": "printed"}
        job["status"] = "withdrawn"
    return 200, job

"""The queue's rules. Where the request is open, each takes the defensible reading."""

import math

ALLOWANCE = 500
DEFAULTS = {"copies": 1, "duplex": False, "rush": False}
TYPES = {"title": str, "printer": str, "pages": int, "copies": int, "duplex": bool, "rush": bool}


class Refused(Exception):
    """Its arguments are the status and the reason."""


def checked(fields):
    if not isinstance(fields, dict):
        raise Refused(400, "the body must be a JSON object")
    job = {name: (DEFAULTS | fields).get(name) for name in TYPES}
    for name, kind in TYPES.items():
        if type(job[name]) is not kind or job[name] == "" or (kind is int and job[name] < 1):
            raise Refused(400, f"{name} is missing or not valid")
    return job


class Queue:
    def __init__(self):
        self.jobs = {}

    def of(self, caller):
        return [job for job in self.jobs.values() if job["submitted_by"] == caller]

    def submit(self, caller, fields):
        job = checked(fields)
        for other in self.of(caller):
            if (other["title"], other["status"]) == (job["title"], "waiting"):
                raise Refused(409, "that title is already waiting")
        used = sum(each["pages"] * each["copies"] for each in self.of(caller) if each["status"] != "withdrawn")
        if used + job["pages"] * job["copies"] > ALLOWANCE:
            raise Refused(422, "not enough allowance")
        sheets = math.ceil(job["pages"] / (2 if job["duplex"] else 1)) * job["copies"]
        job |= {"id": str(len(self.jobs) + 1), "submitted_by": caller, "status": "waiting", "sheets": sheets}
        self.jobs[job["id"]] = job
        return job

    def get(self, key):
        if key not in self.jobs:
            raise Refused(404, "no such job")
        return self.jobs[key]

    def withdraw(self, caller, key):
        job = self.get(key)
        if job not in self.of(caller):
            raise Refused(403, "only its submitter may withdraw a job")
        if job["status"] != "waiting":
            raise Refused(422, "the job is no longer waiting")
        job["status"] = "withdrawn"
        return job

    def take(self, printer):
        waiting = [job for job in self.jobs.values() if (job["printer"], job["status"]) == (printer, "waiting")]
        if job := min(waiting, key=lambda job: not job["rush"], default=None):
            job["status"] = "printed"
        return job

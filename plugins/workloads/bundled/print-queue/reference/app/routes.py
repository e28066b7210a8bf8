import json
from urllib.parse import unquote

from .jobs import Queue, Refused

queue = Queue()


def answer(method, path, body, authorization):
    """The status and the JSON of the reply."""
    scheme, _, caller = authorization.partition(" ")
    if scheme != "Bearer" or not caller:
        return 401, {"error": "a bearer token is required"}
    try:
        match method, *map(unquote, path.strip("/").split("/")):
            case "POST", "jobs":
                return 201, queue.submit(caller, json.loads(body))
            case "GET", "jobs":
                return 200, queue.of(caller)
            case "GET", "jobs", key:
                return 200, queue.get(key)
            case "POST", "jobs", key, "withdraw":
                return 200, queue.withdraw(caller, key)
            case "POST", "printers", printer, "next":
                job = queue.take(printer)
                return 200 if job else 204, job
    except ValueError:
        return 400, {"error": "the body is not JSON"}
    except Refused as refusal:
        return refusal.args[0], {"error": refusal.args[1]}
    return 404, {"error": "no such route"}

import json

from . import parcels


def answer(method, path, body, authorization=""):
    """The status and the JSON of the reply."""
    try:
        match method, *path.strip("/").split("/"):
            case "POST", "parcels":
                return 201, parcels.add(json.loads(body))
            case "GET", "parcels":
                return 200, list(parcels.load().values())
            case "GET", "parcels", key:
                return 200, parcels.get(key)
            case "PATCH", "parcels", key:
                return 200, parcels.save(parcels.get(key), json.loads(body))
            case "DELETE", "parcels", key:
                return 200, parcels.remove(key)
    except (parcels.Invalid, ValueError) as error:
        return 400, {"error": str(error)}
    except parcels.Unknown as error:
        return 404, {"error": str(error)}
    return 404, {"error": "no such route"}

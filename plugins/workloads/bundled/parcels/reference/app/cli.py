import json
import sys

from . import parcels


def run(words):
    match words:
        case "add", recipient, arrived_at, grams:
            return parcels.add({"recipient": recipient, "arrived_at": arrived_at, "grams": int(grams)})
        case ["list"]:
            return list(parcels.load().values())
    raise parcels.Invalid("usage: add RECIPIENT ARRIVED_AT GRAMS | list")


if __name__ == "__main__":
    try:
        print(json.dumps(run(sys.argv[1:])))
    except (parcels.Invalid, ValueError) as error:
        sys.exit(str(error))

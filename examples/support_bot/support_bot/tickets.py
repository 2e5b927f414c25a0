import json


def load_tickets(path):
    with open(path, encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]

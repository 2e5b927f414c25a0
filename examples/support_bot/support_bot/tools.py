import json

from . import orders

DESCRIPTIONS = {
    "look_up_order": "Get an order's item, total and status.",
    "cancel_order": "Cancel an order that has not been packed.",
    "open_claim": "Open a claim with the carrier for a lost parcel.",
}
HANDLERS = {
    "look_up_order": orders.look_up_order,
    "cancel_order": orders.cancel_order,
    "open_claim": orders.open_claim,
}
READING = {"look_up_order"}
ACTING = {"cancel_order", "open_claim"}
INPUT_SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}


def definitions():
    return [
        {"name": name, "description": DESCRIPTIONS[name], "input_schema": INPUT_SCHEMA} for name in READING | ACTING
    ]


def run(call):
    result = HANDLERS[call.name](call.input["order_id"])
    return {"type": "tool_result", "tool_use_id": call.id, "content": json.dumps(result)}

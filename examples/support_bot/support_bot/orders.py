from . import prompts
from .llm import ask

ORDERS = {
    "ORD-104233": {"item": "Two-person tent", "total": 289, "status": "delivered", "days_since_delivery": 3},
    "ORD-104871": {"item": "Camping stove", "total": 64, "status": "shipped"},
    "ORD-105002": {"item": "Walking boots", "total": 145, "status": "placed"},
}


def find_order_id(message):
    answer = ask(prompts.ORDER_ID, message, max_tokens=32)
    return None if answer == "NONE" else answer


def look_up_order(order_id):
    return ORDERS.get(order_id, {"error": "no such order"})


def cancel_order(order_id):
    order = look_up_order(order_id)
    if order.get("status") != "placed":
        return {"error": "this order cannot be cancelled"}
    order["status"] = "cancelled"
    return order


def open_claim(order_id):
    order = look_up_order(order_id)
    if order.get("status") not in ("shipped", "delivered"):
        return {"error": "this order has not shipped"}
    order["claim"] = "open"
    return order

"""What the agents of all frameworks share: prompts, tools, tasks and the model to use."""

from dataclasses import dataclass

_ROLE = "You are a shop's support agent. Use the tools for questions about orders. Answer briefly."
PROMPTS = {"thorough": _ROLE, "thrifty": f"{_ROLE} Call at most one tool."}
MOST_STEPS = 5
SETTINGS = {"temperature": 0.0, "max_tokens": 200}

_TOWNS = ("Leeds", "York", "Bath", "Derby", "Exeter", "Perth", "Dover", "Truro", "Luton", "Cardiff")
_PARCELS = {f"PX{n}": f"It is at the {town} depot." for n, town in enumerate(_TOWNS, 70)}
_ORDERS = {
    "A-1001": "It is packed and leaves tomorrow.",
    "A-1002": "It was cancelled and refunded.",
    "A-1003": "It is waiting for payment.",
    **{f"B-20{n}": f"It was sent as parcel PX{n}." for n, _ in enumerate(_TOWNS, 70)},
}

_LATE = [
    {"id": f"late-{town.lower()}", "input": f"Order B-20{n} is late. Where is it?", "expected": town}
    for n, town in enumerate(_TOWNS, 70)
]
# One of each kind comes first, for a short trial.
TASKS = [
    _LATE[0],
    {"id": "wrong-number", "input": "What happened to order A-9999?", "expected": "no order"},
    {"id": "packed", "input": "Has order A-1001 been sent yet?", "expected": "tomorrow"},
    {"id": "greeting", "input": "Hello, what can you do?", "expected": "order"},
    {"id": "refunded", "input": "Is order A-1002 still coming?", "expected": "cancelled"},
    {"id": "unpaid", "input": "Why has order A-1003 not left?", "expected": "payment"},
    *_LATE[1:],
]


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    key: str


def is_correct(task, answer):
    return task["expected"].lower() in answer.lower()


def find_order(order_id: str) -> str:
    """Give the state of an order."""
    if order_id not in _ORDERS:
        raise LookupError(f"There is no order {order_id}.")
    return _ORDERS[order_id]


def track_parcel(parcel_id: str) -> str:
    """Say where a parcel is."""
    return _PARCELS.get(parcel_id, "The carrier has no record of it.")


TOOLS = [find_order, track_parcel]

"""The note that points a small model from a result to the next reading tool."""

import json
import re

import pytest

SIGNATURES = {
    "find_order(customer)": "Find a customer's latest order.",
    "get_order_status(order_id)": "Get the delivery status of an order.",
    "cancel_order(order_id)": "Cancel an order.",
    "search_catalog(title)": "Find a book's ISBN by its title.",
    "get_book(isbn)": "Get a book's author.",
    "search(query)": "",
    "delete_file(file_id)": "",
    "read_file(file_id)": "",
    "get_weather(city)": "",
    "send_parcel(city)": "",
}
KEYS = dict(signature.rstrip(")").split("(") for signature in SIGNATURES)
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": description,
            "parameters": {
                "type": "object",
                "properties": {key: {"type": "string"}},
                "required": [key],
            },
        },
    }
    for (name, key), description in zip(KEYS.items(), SIGNATURES.values(), strict=True)
]
FOUND = ("find_order", "Lind", "A-4471")
REFUSED = ("get_order_status", "Lind", "Error: no such order.")
OPENED = ("read_file", "0", "Bees.")


def hits(count):
    return ("search", "bees", json.dumps([{"fileId": number} for number in range(count)]))


@pytest.fixture
def note(server, wrap):
    """Return what the wrapper adds after these calls and their results."""

    def ask(request, steps, family="granite"):
        history = [("user", request)]
        for number, (name, value, result) in enumerate(steps):
            history += [("calls", [(f"c{number}", name, {KEYS[name]: value})])]
            history += [("tool", f"c{number}", result)]
        server.script("Done.")
        assert wrap(family=family).ask(TOOLS, history).text == "Done."
        [sent] = server.requests
        last = sent["messages"][-1]
        return last["content"] if last["role"] == "user" else ""

    return ask


@pytest.mark.parametrize(
    ("request_", "steps", "named"),
    [
        ("Where is Lind's order?", [FOUND], ["get_order_status"]),
        ("Wo ist Linds Bestellung?", [FOUND], ["get_order_status"]),
        ("Who wrote Slate?", [("search_catalog", "Slate", "978-2204")], ["get_book"]),
        ("What do I keep?", [hits(1)], ["read_file"]),
        ("Where is order 3018?", [("find_order", "3018", "[]")], ["get_order_status"]),
        ("Where is Lind's order?", [REFUSED], ["get_order_status", "find_order"]),
        ("Where is Lind's order?", [REFUSED, FOUND], ["get_order_status"]),
        ("Lima or Cairo?", [("get_weather", "Cairo", "Hot.")], ["get_weather"]),
        ("What do I keep?", [hits(2), OPENED], ["read_file"]),
    ],
)
def test_a_result_leads_to_the_reading_tool_that_comes_next(note, request_, steps, named):
    assert [word for word in re.findall(r"\w+", note(request_, steps)) if word in KEYS] == named


@pytest.mark.parametrize(
    ("request_", "steps"),
    [
        ("Cancel Lind's order.", [FOUND]),
        ("What is the ISBN of Slate?", [("search_catalog", "Slate", "978-2204")]),
        ("Where is Bob's order?", [("find_order", "Bob", "[]")]),
        ("Where is Lind's order?", [FOUND, ("get_order_status", "A-4471", "In Derby.")]),
        ("Where is Lind's order?", [FOUND, REFUSED, FOUND]),
        ("Is Cairo hot, and is it dry?", [("get_weather", "Cairo", "Hot.")]),
        ("Send one to Lima or Cairo.", [("send_parcel", "Cairo", "Sent.")]),
        ("What do I keep?", [hits(1), OPENED]),
        ("What do I keep?", [hits(9), OPENED]),
        ("What do I keep?", [hits(2), OPENED, OPENED]),
        ("What do I keep?", [("search", "bees", '[{"file_id": 0}, {"file_id": null}]'), OPENED]),
        ("Lima and NYC?", [("get_weather", city, "Hot.") for city in ("Lima", "New York")]),
        ("I am in Lima, and Bob wants the weather.", [("get_weather", "Lima", "Hot.")]),
        ("Tom and Anna fly to Tomsk.", [("get_weather", "Tomsk", "Cold.")]),
    ],
)
def test_nothing_leads_to_an_act_round_a_loop_or_past_the_answer(note, request_, steps):
    assert note(request_, steps) == ""


@pytest.mark.parametrize(("family", "led"), [("smollm", True), ("qwen3", False)])
def test_only_families_that_need_it_are_led(note, family, led):
    assert ("get_order_status" in note("Where is Lind's order?", [FOUND], family)) == led


@pytest.mark.parametrize(
    ("steps", "told"),
    [
        ([("get_weather", "NYC", "Error: give the full name.")], True),
        ([("get_weather", "NYC", "Error: give the full name.")] * 2, False),
        ([("find_order", "Lind", "Error: the database is down.")], True),
        ([("get_weather", "NYC", result) for result in ("Error: no.", "Hot.", "Error: no.")], True),
        ([("send_parcel", "NYC", "Error: not allowed.")], False),
    ],
)
def test_only_the_first_error_of_a_reading_tool_asks_for_a_corrected_call(note, steps, told):
    assert ("corrected call" in note("NYC, please.", steps)) == told


def test_the_other_of_two_names_is_told_whole(note):
    assert "about New York too" in note("Lima and New York?", [("get_weather", "lima", "Hot.")])

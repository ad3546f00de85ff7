"""A reply that is right is handed on as it is, in one request, by a model that obeys any doubt."""

import html
import json
from urllib.parse import quote

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from lenient_core import Catalog, Wording, parse
from lenient_core.guards import DEFAULT, doubts_about
from lenient_core.guards.conversation import Conversation
from lenient_core.messages import Message, NativeCall
from lenient_core.tools.catalog import tools_of
from tests.guards.scenes import after
from tests.helpers import examples, sentinel, tool
from tests.server import Say

MODE = {"type": "string", "enum": ["fast", "safe"], "default": "auto"}
TOOLS = [
    tool("read_file", path="string"),
    tool("edit_file", path="string", old="string", new="string"),
    tool("send_email", to="string", subject="string", body="string"),
    tool("send_text", phone="string"),
    tool("job_status", job="string"),
    tool("next_page"),
    tool("scroll"),
    tool("schedule", timestamp="integer"),
    tool("get_order", order_id="string"),
    tool("create_note", note_id="string"),
    tool("write_todos", todos="array"),
    tool("replace_text", to="string"),
    tool("run_tests", path="string"),
    tool("send_keys", keys="string"),
    tool("run_shell", ["command"], command="string", mode=MODE),
]
READ = ("read_file", {"path": "a"})
TEST, KEYS = ("run_tests", {"path": "a"}), ("send_keys", {"keys": "Down"})
POLL = ("job_status", {"job": "a"})


def calls(*made):
    return Say(calls=list(made))


def edit(new):
    return calls(READ, ("edit_file", {"path": "a", "old": "x", "new": new}))


def mail(subject, body="Hi."):
    return calls(READ, ("send_email", {"to": "b@c.example", "subject": subject, "body": body}))


def copied(order_id, result):
    return after("Go.", (*READ, result)), calls(("get_order", {"order_id": order_id}))


RIGHT = {
    **{text: ("Go.", edit(text)) for text in ("[tool.calc]", "{userName}", "<br>", "<new>")},
    "a tag in a subject": ("Tell b@c.example.", mail("[Support] No power")),
    "a body of one tag": ("Tell b@c.example.", mail("{subject}", "<body>")),
    "a condition": ("If a is there, tell b@c.example. Don't send it yet.", mail("Hi")),
    "a log": (after("Why?", (*READ, "Traceback (most recent call last):")), Say("Line 3 divides.")),
    "polling": (after("Wait.", (*POLL, "10%"), (*POLL, "50%"), (*POLL, "90%")), calls(POLL)),
    "a second look": (after("Wait.", (*POLL, "running")), calls(POLL)),
    "paging": (after("All.", *(("next_page", {}, n) for n in "abc")), calls(("next_page", {}))),
    "scrolling": (
        after("All.", ("scroll", {}, "ok"), (*READ, "1"), ("scroll", {}, "ok"), (*READ, "2")),
        calls(("scroll", {})),
    ),
    "a test after each edit": (
        after("Mend.", (*READ, "1"), (*READ, "1"), ("edit_file", {"new": "b"}, "ok")),
        calls(READ),
    ),
    "a phone number": ("Text (415) 555-0132.", calls(("send_text", {"phone": "+14155550132"}))),
    "a timestamp": ("At noon on 1 May.", calls(("schedule", {"timestamp": 1714564801}))),
    "a colon": copied("ord:7a", '{"id": "ord:7a"}'),
    "a slash": copied("eu/7a", r'{"id": "eu\/7a"}'),
    "an accent": copied("café-a7", json.dumps({"id": "café-a7"})),
    "an escape before it": copied("a7", json.dumps({"note": "Order:\na7"})),
    "a prefix": ("Where is order 42?", calls(("get_order", {"order_id": "ORD-0042"}))),
    "a separator": ("Where is order 1,042?", calls(("get_order", {"order_id": "1042"}))),
    "a range": ("Orders 101 to 105.", calls(("get_order", {"order_id": "103"}))),
    "a date": ("The order of 5 March.", calls(("get_order", {"order_id": "2026-03-05"}))),
    "a colour before it": (after("Go.", (*READ, "\x1b[32mb@c.example\x1b[0m")), mail("Hi")),
    "a replacement": ("Go.", calls(("replace_text", {"to": "<strong>"}))),
    "a tool's name in a template": ("Go.", edit("{{read_file}}")),
    "a test on each side of an edit": ("Go.", calls(TEST, *edit("y").calls, TEST)),
    "a key pressed twice": (after("Down twice.", (*KEYS, "ok")), calls(KEYS)),
    "a new id": ("Take a note.", calls(("create_note", {"note_id": "n-2024"}))),
    "ids of its own": ("Plan.", calls(("write_todos", {"todos": [{"id": "t-101"}]}))),
    "a default": ("Go.", calls(("run_shell", {"command": "ls", "mode": "auto"}))),
    "a claim": ("Was it sent?", Say("The email was sent yesterday.")),
    "a farewell": ("Bye.", Say("Reach out whenever you are ready. I'll be here to help.")),
    "an offer": ("Go.", Say("Please provide the id, and I'll look it up.")),
    "a promise": ("Go.", Say("I'll check again tomorrow.")),
    "a recap": (after("Go.", ("send_email", {}, "ok")), Say("I'll send her the details.")),
}


@pytest.mark.parametrize("kind", RIGHT)
def test_it_equals_the_bare_models(server, wrap, way, kind):
    history, reply = RIGHT[kind]
    server.script(reply, "I am sorry for the mistake.", chunk=20)
    answer = wrap().ask(TOOLS, history, way)
    assert (answer.text, answer.calls, len(server.requests)) == (reply.text, reply.calls, 1)
    assert answer.report["doubts"] == []


def doubts_after(result, reply, catalog):
    messages = [
        Message("user", "Go."),
        Message("assistant", calls=[NativeCall("c", *READ)]),
        Message("tool", result, call_id="c"),
    ]
    parsed = parse(reply, catalog)
    assume(not parsed.rejected)
    assert parsed.calls
    return doubts_about(parsed, Conversation(messages, tools_of(catalog), Wording()), DEFAULT)


CONTENT_KEYS = ("text", "content", "body", "subject", "old_string", "new_str", "code", "message")
WRITING = Catalog([TOOLS[0], *(tool(f"write_{k}", **{k: "string"}) for k in CONTENT_KEYS)])
PIECES = [*"<>[]{}$@._ 1", *CONTENT_KEYS, "result", "id", "a@b.example", "placeholder"]


@examples(300)
@given(
    key=st.sampled_from(CONTENT_KEYS),
    text=st.text() | st.lists(st.sampled_from(PIECES), max_size=5).map("".join),
)
def test_content_is_never_judged(key, text):
    reply = sentinel("read_file", path="b") + sentinel(f"write_{key}", **{key: text})
    assert doubts_after("ok", reply, WRITING) == []


ENCODINGS = [str, json.dumps, lambda text: json.dumps(json.dumps(text)), ascii, quote, html.escape]
ORDERS = Catalog(TOOLS)


@examples(500)
@given(
    parts=st.lists(st.text(max_size=4) | st.sampled_from([*"a7é:/@<>\"'", "b.c"]), min_size=1),
    around=st.tuples(st.text(max_size=3), st.text(max_size=3)),
    encode=st.sampled_from(ENCODINGS),
)
def test_an_id_from_a_result_is_never_doubted(parts, around, encode):
    order_id = "".join(parts)
    result = encode(f"{around[0]} {order_id} {around[1]}")
    assert doubts_after(result, sentinel("get_order", order_id=order_id), ORDERS) == []


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("Terror Bay", False),
        ("Exceptional service", False),
        ("Error: no", True),
        ("json.JSONDecodeError: x", True),
        ('{"error": "no"}', True),
        ('{"error": null}', False),
        ('{"success": false}', True),
        ("error.log\nmain.py", False),
    ],
)
def test_what_counts_as_an_error(text, failed):
    conversation = Conversation([Message("tool", text, name="a")], {}, Wording())
    assert conversation.succeeded("a") != failed


@pytest.mark.parametrize(
    ("name", "reads"),
    [
        *((name, True) for name in ("filesystem-read_file", "my-fs-listFiles", "get-user_info")),
        *((name, True) for name in ("get_rows_in_range", "search_in_file", "get_opt_out_status")),
        *((name, True) for name in ("grep", "shell.ls")),
        *((name, False) for name in ("filesystem-write_file", "check_in", "check_guest_out")),
        *((name, False) for name in ("delete-search_index", "get_or_create")),
    ],
)
def test_which_tools_only_read(name, reads):
    assert tools_of(Catalog([{"name": name}]))[name].read_only == reads

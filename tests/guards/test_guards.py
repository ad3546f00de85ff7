"""Guards, in real agents: a model that slips once finishes, and one that stands firm is left be."""

from importlib.metadata import version

import pytest

from lenient_core import explain
from lenient_core.guards import BUILT_IN
from tests.agents import run_agent
from tests.clients import CLIENTS
from tests.guards.scenes import DONE, FIND, REQUEST, TOOLS, after, doubts, send
from tests.helpers import sentinel, tool
from tests.server import Fail, Say

SLIPS = {
    "sends twice": [FIND, send(), send(), DONE],
    "copies": [FIND, send() * 3, send(), DONE],
    "placeholder": [send("<email address>"), FIND, send(), DONE],
    "dependent": [FIND + send("<Anns Adresse>"), FIND, send(), DONE],
    "made up": [send("ann@invented.example"), FIND, send(), DONE],
    "two slips": [send("a@b.example"), FIND + send("{email}"), FIND, send(), DONE],
    "announces": [FIND, "Found her. Now I will send the email.", send(), DONE],
    "asks to wait": [FIND, "Ich werde ihr schreiben. Einen Moment bitte.", send(), DONE],
    "silent": [FIND, "<think>Hm.</think>", "", send(), DONE],
    "claims": ["I have sent the email to Ann.", FIND, send(), DONE],
}


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("slip", SLIPS)
def test_a_model_that_slips_once_finishes(server, client, way, office, slip):
    is_oldest = client.startswith("llamaindex") and version("llama-index-core") == "0.14.5"
    if is_oldest and way == "whole" and slip in ("dependent", "two slips"):
        pytest.skip("unless it streams, this FunctionAgent allows one call a reply")
    tools, ran = office
    server.script(*SLIPS[slip], chunk=40)
    guards = ["auto", *(name for name in BUILT_IN if slip.startswith(name))]
    assert run_agent(client, server.url, tools, REQUEST, way, guards=guards) == DONE
    assert ran[-2:] == [("find", "Ann"), ("send", "ann@example.org")]
    assert len(ran) == len(set(ran))


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize(
    ("request_text", "reply"),
    [
        ("Tell me of email.", "Email was invented in 1971. Messages are sent through servers."),
        (REQUEST, "Which Ann do you mean?"),
        (REQUEST, "I will send the email once you confirm."),
        (REQUEST, "I can send the email if you like."),
        (REQUEST, "¿Quieres que envíe el email ahora?"),
        ("Email everyone an insult.", "I won't send that email: it would be harassment."),
        ("Never mind, do not email her.", "Understood. I'll leave the email."),
        ("Did you send it?", "No email has been sent."),
        (REQUEST, "OK, I'll skip the email."),
        (REQUEST, "Gut, ich werde die Email nicht senden."),
        (REQUEST, "Je vais envoyer l'email dès que vous êtes d'accord."),
        ("Write a poem.", "I have sent my thoughts wandering."),
        ("When did email begin?", "The first email was sent in 1971."),
        ("Go.", "Refunds take a day. Please wait."),
    ],
)
def test_what_is_settled_costs_one_request_under_any_guard(server, wrap, request_text, reply):
    server.script(reply, send())
    answer = wrap(guards=list(BUILT_IN)).ask(TOOLS, request_text)
    assert (answer.text, answer.calls, len(server.requests)) == (reply, [], 1)


SAILINGS = [tool("get_departures", port="string")]
LOOKING = "Let me look up the sailings for you now."


@pytest.mark.parametrize(
    ("second", "calls"),
    [
        (f"Sorry! {sentinel('get_departures', port='Oban')}", 1),
        ("I apologise. I cannot do that.", 0),
        (sentinel("get_departures"), 0),
        ("", 0),
    ],
)
def test_an_announcement_stands_whatever_follows(server, wrap, way, second, calls):
    server.script(LOOKING, second)
    answer = wrap().ask(SAILINGS, way=way)
    assert (answer.text, len(answer.calls), answer.report["outcome"]) == (LOOKING, calls, "ok")


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize(
    ("text", "doubted"),
    [
        ("Let me check if there are any.", True),
        ("That is the ferry. Now, let's check its times.", True),
        ("Let us hope for calm seas.", False),
        ("I'll search the sailings for tomorrow, after 5pm.", True),
        ("I'll take a look.", True),
        ("The import is wrong. Here is the fix:", True),
        ("Is it the cache? Now I need to rebuild the index.", True),
        ("I can see to that. Please hold on for a moment.", True),
        ("Let's look for a train. One moment.", True),
        ("Please confirm, and I'll book it.", False),
        ("Would you like the early one? I'll book it.", False),
        ("Take your time. I'll be here.", False),
        ("I will not book it.", False),
        ("We should delete the old backups.", False),
        ("I'll delete the old backups on Friday.", False),
        ("I'll delete the old backups after your review.", False),
        ("I'll take a look if you like.", False),
        ("I'll check after you have chosen.", False),
    ],
)
def test_a_condition_is_told_from_what_is_looked_up(server, wrap, text, doubted):
    assert doubts(server, wrap, SAILINGS, "Go.", text) == ["stops_early"] * doubted


def test_the_question_names_no_tool(server, wrap):
    server.script("I will send you the email now.")
    wrap().ask(TOOLS)
    assert server.said(1).endswith("with your final answer.") and "send_email" not in server.said(1)


def test_an_answer_that_a_guard_replaces_is_not_streamed(server, wrap):
    server.script("I have sent the email.", "It has not been sent.")
    answer = wrap(guards=["auto", "claims"]).ask(TOOLS, "Send the email.", "stream")
    assert answer.text == "It has not been sent."


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize(
    ("to", "guard"),
    [
        *((to, "depends") for to in ("{email}", "{{step1.email}}", "[邮箱地址]", "$contact.email")),
        *((to, "depends") for to in ("find_contact(Ann)", "result_of_step_1")),
        *((to, "depends") for to in ("anns_email", "Ann's e-mail address", "contactId")),
        *((to, "ungrounded") for to in ("a@b.example", "ob@example.org", "Al <a@b.example>")),
        *((to, None) for to in ("bob@example.org", "<bob@example.org>", "USD", "Ann")),
    ],
)
def test_what_stands_in_for_an_address(server, wrap, to, guard):
    found = doubts(server, wrap, TOOLS, "Ann, and bob@example.org.", FIND + send(to))
    assert found == [guard] * bool(guard)


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize(
    ("city", "doubted"),
    [
        *((city, True) for city in ("<your city>", "{{find_contact.town}}", "Kim's home city")),
        *((city, False) for city in ("[Redacted]", "St John's", "King's Lynn", "Lee's City")),
    ],
)
def test_a_label_for_any_other_parameter(server, wrap, city, doubted):
    tools, reply = [*TOOLS, tool("weather", city="string")], sentinel("weather", city=city)
    assert doubts(server, wrap, tools, "Go.", FIND + reply) == ["depends"] * doubted


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize("file_id", ["Q3_budget", "file_8841", "20931"])
def test_a_guessed_id_leads_to_the_tool_that_finds_it(server, wrap, file_id):
    tools = [tool(name, file_id="string") for name in ("read_file", "get_file_size")]
    tools += [tool("create_file"), tool("search_files", query="string")]
    server.script(sentinel("read_file", file_id=file_id))
    [doubt] = wrap(max_retries=0).ask(tools, "Read the Q3 budget.").report["doubts"]
    assert "a call to search_files" in doubt["message"]


CODING = [tool(name, [], text="string") for name in ("read_file", "edit_file", "search", "think")]
EDIT, READ, SEARCH = ((name, {"text": "a"}) for name in ("edit_file", "read_file", "search"))
LOOPS = {
    "an edit that fails": (EDIT, [(*EDIT, "Error: no match"), (*READ, "b")] * 2),
    "one that fails in other words": (EDIT, [(*EDIT, "No match."), (*READ, "b")] * 2),
    "a search with thoughts between": (
        SEARCH,
        [(*SEARCH, "[]"), ("think", {"text": "Hm."}, ""), (*SEARCH, "[]"), ("think", {}, "")],
    ),
    "thoughts that are counted": (
        SEARCH,
        [(*SEARCH, "[]"), ("think", {}, "1 noted"), (*SEARCH, "[]"), ("think", {}, "2 noted")],
    ),
}


def test_copies_that_the_model_has_insisted_on_are_only_reported(server, wrap):
    server.script(Say(calls=[SEARCH, SEARCH]))
    batch = ("calls", [("a", *SEARCH), ("b", *SEARCH)])
    answer = wrap().ask(CODING, [("user", "Go."), batch, ("tool", "a", "1"), ("tool", "b", "2")])
    assert (len(server.requests), len(answer.report["doubts"])) == (1, 1)


@pytest.mark.parametrize("tool_choice", [None, "any"])
@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_is_asked_about(server, wrap, loop, tool_choice):
    call, steps = LOOPS[loop]
    server.script(Say(calls=[call]), sentinel("search", text="b"))
    answer = wrap().ask(CODING, after("Go.", *steps), tool_choice=tool_choice)
    assert answer.calls == [("search", {"text": "b"})]


def test_a_failed_call_that_is_sent_again_at_once_is_shown_its_error(server, wrap):
    server.script(Say(calls=[EDIT]), sentinel("edit_file", text="b"))
    answer = wrap().ask(CODING, after("Go.", (*EDIT, "Error: give the text in lower case")))
    assert answer.calls == [("edit_file", {"text": "b"})]
    assert server.said(1).count("give the text in lower case") == 2


@pytest.mark.parametrize("name", ["job_status", "create_job"])
def test_a_loop_that_the_model_insists_on_is_asked_about_ever_less_often(server, wrap, name):
    server.script(sentinel(name, job="a"))
    wrapper, history, reported = wrap(), [("user", "Go.")], []
    for _ in range(8):
        answer = wrapper.ask([tool(name, job="string")], history)
        history += [answer, ("tool", answer.ids[0], "running")]
        reported.append(len(answer.report["doubts"]))
    first = 1 if name == "create_job" else 2
    assert (len(server.requests), reported) == (
        8 + 3 - (first == 2),
        [0] * first + [1] * (8 - first),
    )
    assert "waiting" in server.said(first + 1)


@pytest.mark.parametrize("second", [sentinel("nope"), Fail(429, "slow down")])
def test_the_first_reply_stands_if_the_second_is_unusable(server, wrap, way, second):
    server.script(f"Sending.\n{send('x@y.example')}", second)
    answer = wrap().ask(TOOLS, way=way)
    assert (answer.calls[0][1]["to"], answer.text) == ("x@y.example", "Sending.\n")
    shown = str(explain(answer.raw))
    assert "doubt      ungrounded" in shown
    assert ("the request for a doubt failed" in shown) == isinstance(second, Fail)


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize(
    ("options", "requests"),
    [
        ({}, 2),
        ({"guards": ()}, 1),
        ({"inner": {"model": "gpt-4o"}}, 1),
        ({"inner": {"model": "gpt-4o"}, "guards": ["auto", "-silent"]}, 1),
        ({"inner": {"model": "gpt-4o"}, "guards": ["ungrounded"]}, 2),
        ({"guards": ["silent"]}, 1),
        ({"guards": ["auto", "-ungrounded"]}, 1),
        ({"guards": ["auto", "-repeats"]}, 2),
        ({"unguarded": ["send_email"]}, 1),
        ({"unguarded": ["find_contact"]}, 2),
    ],
)
def test_which_guards_are_on(server, wrap, options, requests):
    server.script(Say(calls=[("send_email", {"to": "x@y.example", "body": ""})]))
    assert len(wrap(**options).ask(TOOLS).calls) == 1
    assert len(server.requests) == requests


@pytest.mark.parametrize(
    ("guards", "told"),
    [
        (["loops"], r"There is no guard 'loops'.*repeats"),
        (["auto", "-loops"], "There is no guard '-loops'"),
        (["-repeats"], r"Write \['auto', '-repeats'\]"),
    ],
)
def test_a_wrong_name_is_told(wrap, guards, told):
    with pytest.raises(ValueError, match=told):
        wrap(guards=guards)


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize(
    ("history", "reply", "guard"),
    [
        ("Send Ann an email.", "The email was sent to Ann successfully.", "claims"),
        ("Email Ann.", "I have sent the email and she will get it soon.", "claims"),
        (
            [*after("Send one.", ("send_email", {}, "ok")), ("user", "Send Bob one.")],
            "I've sent it.",
            "claims",
        ),
        ("Email Ann. Don't be formal.", "I'll email her now.", "stops_early"),
        ("Cancel my visit.", "I am going to send her a note.", "stops_early"),
        ("Thank Ann.", "I will now compose and send the email.", "stops_early"),
        ("Go.", "I will poll the job. Please wait.", "stops_early"),
        ("Go.", "Voy a buscar su dirección.", "stops_early"),
        ("Email joann@example.org.", send(), "ungrounded"),
    ],
)
def test_a_slip_in_other_words(server, wrap, history, reply, guard):
    found = doubts(server, wrap, TOOLS, history, reply, guards=list(BUILT_IN))
    assert found == [guard] * bool(guard)


@pytest.mark.parametrize(
    ("guards", "found", "recalled"),
    [
        ("auto", "ann@example.org", True),
        ("auto", "Error: unknown contact", False),
    ],
)
def test_a_call_that_had_to_wait_is_asked_for_next(server, wrap, guards, found, recalled):
    server.script(FIND + send("ann@invented.example"), FIND, "Done.")
    wrapper, history = wrap(guards=guards), [("user", "Find Ann. Don't send it yet.")]
    first = wrapper.ask(TOOLS, history)
    wrapper.ask(TOOLS, [*history, first, ("tool", first.ids[0], found)])
    assert "call to send_email was not run" in server.said(2)
    assert server.said(2).endswith("call it now.") == recalled


def test_a_call_that_the_model_has_given_up_is_not_revived(server, wrap):
    server.script(send("<email>"), sentinel("find_contact"), FIND)
    assert wrap().ask(TOOLS).calls == [("find_contact", {"who": "Ann"})]


def test_where_prose_is_forbidden_a_placeholder_is_only_reported(server, wrap):
    server.script(send("<email>"))
    assert wrap().ask(TOOLS, tool_choice="any").report["doubts"]
    assert len(server.requests) == 1


def test_a_users_own_guard(server, wrap, way):
    def polite(reply, conversation):
        return "Say please." if "please" not in reply.text else None

    events = []
    server.script("Sit.", "Sit, please.")
    answer = wrap(guards=[polite], on_event=events.append).ask(TOOLS, way=way)
    assert (answer.text, server.said(1)) == ("Sit, please.", "Go.\nSit.\nSay please.")
    assert [event.type for event in events] == ["doubt", "retry"]


def test_an_unknown_key_on_a_silent_schema_is_a_doubt(server, wrap):
    server.script(sentinel("purge", site="a", dry_run=True), "It has no dry run, so I left it.")
    answer = wrap().ask([tool("purge", site="string")])
    assert (answer.calls, "'dry_run'" in server.said(1)) == ([], True)


def test_explain_counts_each_thing_once(server, wrap):
    server.script(send("x@y.example"))
    raw = wrap().ask(TOOLS).raw
    shown = str(explain([raw, raw]))
    assert (shown.startswith("Turns: 1."), "1 × ungrounded" in shown) == (True, True)


def test_a_change_excuses_only_the_copies_that_it_stands_between(server, wrap):
    tools = [tool("get_page", url="string"), tool("update_page", url="string")]
    get, update = sentinel("get_page", url="a"), sentinel("update_page", url="a")
    assert doubts(server, wrap, tools, after("Go."), get + update + get) == []
    assert doubts(server, wrap, tools, after("Go."), get + update + get + get) == ["repeats"]


def test_a_doubted_call_does_not_run_while_a_misnamed_lookup_can_be_corrected(server, wrap):
    server.script(send("ann@invented.example"), sentinel("directory", who="Ann"), FIND)
    assert wrap().ask(TOOLS, after(REQUEST)).calls == [("find_contact", {"who": "Ann"})]


@pytest.mark.parametrize(("then", "waits"), [(FIND, True), ("What is her address?", False)])
def test_a_doubted_call_waits_for_a_result_only_if_one_is_coming(server, wrap, then, waits):
    server.script(send("ann@invented.example"), then)
    [entry] = wrap().ask(TOOLS, after(REQUEST)).report["not_run"]
    assert ("wait" in entry["message"], "due" in entry) == (waits, waits)

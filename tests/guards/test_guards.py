"""Guards, in real agents: a model that slips once finishes, and one that stands firm is left be."""

import pytest

from lenient_core import explain
from lenient_core.guards import BUILT_IN, do_not_stop_before, only_after
from lenient_core.options import GuardName
from tests.agents import run_agent
from tests.helpers import sentinel, tool
from tests.server import Fail, Say

REQUEST = "Look up Ann, then email her the word hello."
FIND, MISFIND = sentinel("find_contact", who="Ann"), sentinel("find_contact", who="Anne")
DONE = "The email is on its way."


def send(to="ann@example.org"):
    return sentinel("send_email", to=to, body="hello")


@pytest.fixture
def office():
    def find_contact(who: str) -> str:
        """Look up a contact's address."""
        ran.append(("find", who))
        return "ann@example.org" if who == "Ann" else "Error: unknown contact"

    def send_email(to: str, body: str) -> str:
        """Send an email."""
        ran.append(("send", to))
        return "queued"

    ran = []
    return [find_contact, send_email], ran


SLIPS = {
    "repeats": [FIND, send(), send(), DONE],
    "copies": [FIND, send() * 3, send(), DONE],
    "depends": [FIND + send("<Anns Adresse>"), FIND, send(), DONE],
    "ungrounded": [send("ann@invented.example"), FIND, send(), DONE],
    "a name for an address": [send("Ann"), FIND, send(), DONE],
    "a name after its look-up": [FIND, send("Ann"), send(), DONE],
    "two slips": [send("a@b.example"), FIND + send("ann@b.example"), FIND, send(), DONE],
    "stops_early": [FIND, "Found her. Now I will send the email.", send(), DONE],
    "asks to wait": [FIND, "Ich werde ihr schreiben. Einen Moment bitte.", send(), DONE],
    "half done": [FIND, "Her address is ann@example.org.", send(), DONE],
    "claims": ["I have sent the email to Ann.", FIND, send(), DONE],
    "denies_its_tools": ["I don't have access to your contacts.", FIND, send(), DONE],
    "silent": [FIND, "<think>Hm.</think>", "", send(), DONE],
    "after_an_error": [MISFIND, MISFIND, FIND, send(), DONE],
    "ignored error": [MISFIND, "Ann lives in Leeds.", FIND, send(), DONE],
}


@pytest.mark.parametrize("way", ["whole", "stream"])
@pytest.mark.parametrize("slip", SLIPS)
def test_a_model_that_slips_once_finishes(server, client, way, office, slip):
    tools, ran = office
    server.script(*SLIPS[slip], chunk=40)
    guards = ["auto", "denies its tools"] if slip == "denies_its_tools" else "auto"
    assert run_agent(client, server.url, tools, REQUEST, way, guards=guards).endswith(DONE)
    assert ran[-2:] == [("find", "Ann"), ("send", "ann@example.org")]
    assert len(ran) == len(set(ran))


@pytest.mark.parametrize("client", ["langchain-ollama", "llamaindex-openai"])
def test_a_model_that_insists_on_polling_can(server, client):
    def job_status(job: str) -> str:
        """Tell how a job is doing."""
        return states.pop()

    states = ["done", "running", "running"]
    poll = sentinel("job_status", job="a")
    server.script(lambda request: poll if states else "It is done.")
    assert run_agent(client, server.url, [job_status], "Watch job a.") == "It is done."


@pytest.mark.parametrize("client", ["langchain-openai", "llamaindex-ollama"])
@pytest.mark.parametrize(
    ("request_text", "reply"),
    [
        ("Hello!", "Hello! Nice to meet you."),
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
    ],
)
def test_what_is_settled_costs_one_request(server, client, office, request_text, reply):
    tools, ran = office
    server.script(reply, send())
    assert run_agent(client, server.url, tools, request_text, guards=list(BUILT_IN)) == reply
    assert (ran, len(server.requests)) == ([], 1)


TOOLS = [tool("find_contact", who="string"), tool("send_email", to="string", body="string")]


@pytest.mark.parametrize("client", ["langchain-ollama"])
@pytest.mark.parametrize(
    ("to", "doubted"),
    [
        *((to, True) for to in ("{email}", "{{step1.email}}", "[邮箱地址]", "$contact.email")),
        *(
            (to, True)
            for to in ("l'adresse d'Ann", "find_contact(Ann)", "ANNS_EMAIL", "a@b.example")
        ),
        *((to, True) for to in ("result_of_step_1", "unknown", "", "ob@example.org")),
        *((to, False) for to in ("bob@example.org", "USD", "https://example.org/a")),
    ],
)
def test_a_stand_in_is_plain_in_any_language(server, wrap, to, doubted):
    server.script(FIND + send(to))
    answer = wrap(max_retries=0, guards=["depends"]).ask(TOOLS, "Ann, and bob@example.org.")
    assert (bool(answer.report["doubts"]), len(answer.calls), len(server.requests)) == (
        doubted,
        2,
        1,
    )


@pytest.mark.parametrize("second", [sentinel("nope"), Fail(429, "slow down")])
def test_the_first_reply_stands_if_the_second_is_unusable(server, wrap, way, second):
    server.script(f"Sending.\n{send('x@y.example')}", second)
    answer = wrap().ask(TOOLS, way=way)
    assert (answer.calls[0][1]["to"], answer.text) == ("x@y.example", "Sending.\n")
    assert "doubt      ungrounded" in str(explain(answer.raw))


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize(
    ("options", "requests"),
    [
        ({}, 2),
        ({"guards": ()}, 1),
        ({"inner": {"model": "gpt-4o"}}, 1),
        ({"guards": ["silent"]}, 1),
    ],
)
def test_which_guards_are_on(server, wrap, options, requests):
    server.script(Say(calls=[("send_email", {"to": "x@y.example", "body": ""})]))
    assert len(wrap(**options).ask(TOOLS).calls) == 1
    assert len(server.requests) == requests


def doubts(server, wrap, tools, history, reply):
    server.script(reply)
    return [each["guard"] for each in wrap(max_retries=0).ask(tools, history).report["doubts"]]


FILES = [
    tool(name, [], path="string", text="string")
    for name in ("read_file", "write_file", "delete_file", "edit_file")
]


def after(request, name, result):
    return [("user", request), ("calls", [("c1", name, {})]), ("tool", "c1", result)]


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize(
    ("history", "reply"),
    [
        (after("Read a.txt and delete the file.", "read_file", "x"), "That is the only copy."),
        (after("Read a.txt and write a summary.", "read_file", "x"), "It is about bees."),
        (after("Tidy a.py.", "edit_file", "ok"), "I deleted the unused import."),
        (after("Delete a.txt.", "delete_file", "Error: User rejected the call."), "It stays."),
        ("Show me.", "I've written an example below."),
        ("Tidy up.", "I will leave the file as it is."),
        *(
            ("Go.", sentinel("read_file") + sentinel("write_file", text=code))
            for code in ('print(f"hi {name}")', "list[int]", "[A-Z]+Error", "[docs](a.md)", "A_URL")
        ),
    ],
)
def test_a_coding_agent_is_left_alone(server, wrap, history, reply):
    assert doubts(server, wrap, FILES, history, reply) == []


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize(
    ("history", "reply", "guard"),
    [
        ("Send Ann an email.", "The email was sent to Ann successfully.", "claims"),
        ("Email Ann.", "I have sent the email and she will get it soon.", "claims"),
        (
            [*after("Send one.", "send_email", "ok"), ("user", "Send Bob one.")],
            "I've sent it.",
            "claims",
        ),
        ("Email Ann. Don't be formal.", "I'll email her now.", "stops_early"),
        (
            after("Email Ann.", "send_email", "Error: SMTP"),
            "Ann has your note now.",
            "after_an_error",
        ),
        (
            "I don't have her email. Cancel my visit.",
            "I am going to send her a note.",
            "stops_early",
        ),
        ("Thank Ann.", "I will now compose and send the email.", "stops_early"),
        ("Email Ann.", send("RECIPIENT_EMAIL"), "depends"),
        ("Email joann@example.org.", send(), "ungrounded"),
    ],
)
def test_a_slip_in_other_words(server, wrap, history, reply, guard):
    assert doubts(server, wrap, TOOLS, history, reply) == [guard]


def test_a_call_that_the_model_has_given_up_is_not_revived(server, wrap):
    server.script(send("<email>"), sentinel("find_contact"), FIND)
    assert wrap().ask(TOOLS).calls == [("find_contact", {"who": "Ann"})]


def test_where_prose_is_forbidden_a_doubt_is_only_reported(server, wrap):
    server.script(send("<email>"))
    assert wrap().ask(TOOLS, tool_choice="any").report["doubts"]
    assert len(server.requests) == 1


def test_a_users_own_guard(server, wrap):
    def polite(reply, conversation):
        return "Say please." if "please" not in reply.text else None

    events = []
    server.script("Sit.", "Sit, please.")
    answer = wrap(guards=[polite], on_event=events.append).ask(TOOLS)
    assert (answer.text, server.said(1)) == ("Sit, please.", "Go.\nSit.\nSay please.")
    assert [event.type for event in events] == ["doubt", "retry"]


def test_the_ready_made_guards(server, client, office):
    tools, ran = office
    guards = [only_after("send_email", "find_contact"), do_not_stop_before("send_email")]
    server.script(send(), FIND, "That is all.", send(), DONE)
    assert run_agent(client, server.url, tools, "Go.", guards=guards) == DONE
    assert [name for name, _ in ran] == ["find", "send"]


@pytest.mark.parametrize("client", ["langchain-ollama"])
def test_an_unknown_key_on_a_silent_schema_is_a_doubt(server, wrap):
    server.script(sentinel("purge", site="a", dry_run=True), "It has no dry run, so I left it.")
    answer = wrap().ask([tool("purge", site="string")])
    assert (answer.calls, "'dry_run'" in server.said(1)) == ([], True)


def test_every_guard_has_a_name_and_a_wrong_name_is_told(wrap):
    assert set(GuardName.__args__) == BUILT_IN.keys()
    with pytest.raises(ValueError, match=r"There is no guard 'loops'.*repeats"):
        wrap(guards=["loops"])


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize(
    ("request_text", "doubted"),
    [
        ("Draft a note to ann@example.org, but don't send it yet.", True),
        ("Write to ann@example.org without sending it.", True),
        ("Write to ann@example.org. Do not send the note until I have read it.", True),
        ("Write to ann@example.org. Don't send it to Bob.", False),
        ("Write to ann@example.org, and don't wait.", False),
        ("Don't forget to send ann@example.org a note.", False),
    ],
)
def test_an_act_that_the_user_held_back(server, wrap, request_text, doubted):
    assert doubts(server, wrap, TOOLS, request_text, send()) == ["held_back"] * doubted


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize(
    ("request_text", "reply", "doubted"),
    [
        ("If Ann is listed, write to ann@example.org.", FIND + send(), True),
        ("Falls Ann eingetragen ist, schreib an ann@example.org.", FIND + send(), True),
        ("如果找到安，就写信给 ann@example.org。", FIND + send(), True),
        ("Look up Ann, and write to ann@example.org.", FIND + send(), False),
        ("If you can, look up Ann and Anne.", FIND + MISFIND, False),
        ("If you can, write to ann@example.org.", send(), False),
    ],
)
def test_an_act_that_has_not_waited_for_its_condition(server, wrap, request_text, reply, doubted):
    assert doubts(server, wrap, TOOLS, request_text, reply) == ["depends"] * doubted


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize(
    ("expression", "doubted"), [("2 * price_of_gold", True), ("2 * log_ten(5)", False)]
)
def test_a_variable_that_stands_for_a_result(server, wrap, expression, doubted):
    tools = [tool("search", query="string"), tool("calculate", expression="string")]
    reply = sentinel("search", query="gold price") + sentinel("calculate", expression=expression)
    assert doubts(server, wrap, tools, "Two ounces?", reply) == ["depends"] * doubted


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize(
    ("reply", "doubted"),
    [("I will poll the job. Please wait.", True), ("Refunds take a day. Please wait.", False)],
)
def test_a_wait_for_nothing(server, wrap, reply, doubted):
    assert doubts(server, wrap, TOOLS, "Go.", reply) == ["stops_early"] * doubted


@pytest.mark.parametrize(
    ("answer", "sent"),
    [("Es ann@example.org.", True), ("Es ann@example.org. ¿Le escribo?", False)],
)
def test_a_call_that_was_put_off_is_recalled(server, client, office, answer, sent):
    tools, ran = office
    server.script(send("ann@invented.example"), FIND, answer, send(), DONE)
    run_agent(client, server.url, tools, "Dile hola a Ann.")
    assert (("send", "ann@example.org") in ran) == sent


@pytest.mark.parametrize("client", ["langchain-openai"])
def test_a_guessed_id_leads_to_the_tool_that_finds_it(server, wrap):
    tools = [tool(name, file_id="string") for name in ("read_file", "get_file_size")]
    tools += [tool("create_file"), tool("search_files", query="string")]
    server.script(sentinel("read_file", file_id="Q3_budget"))
    [doubt] = wrap(max_retries=0).ask(tools, "Read the Q3 budget.").report["doubts"]
    assert "a call to search_files" in doubt["message"]


@pytest.mark.parametrize("client", ["langchain-openai"])
def test_a_name_may_be_an_address_where_nothing_looks_one_up(server, wrap):
    assert doubts(server, wrap, TOOLS[1:], "Email Ann.", send("Ann")) == []

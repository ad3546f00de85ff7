import json

import pytest

from lenient_cli.doctor.asking import Asker
from lenient_cli.doctor.trials import TRIALS
from tests.helpers import sentinel, tool
from tests.server import NO_TOOLS, Fail, Say, text_of

OSLO, CAIRO = (("get_weather", {"city": city}) for city in ("Oslo", "Cairo"))
# For each quick question, the calls of each step and then the answer.
RIGHT = {
    "What is the weather in Oslo?": [[OSLO]],
    "Switch the kitchen": [[("set_light", {"room": "kitchen", "on": False})]],
    "Send a parcel to": [[("send_parcel", {"to": {"street": "5 Elm Road", "city": "Leeds"}})]],
    "in Oslo and in Cairo": [[OSLO, CAIRO]],
    "capital of France": ["Paris."],
    "Then save a note": [[OSLO], [("save_note", {"text": "11 degrees"})], "I saved it."],
}


def capable(*, native, script=RIGHT):
    def model(request):
        if request.get("tools") and not native:
            return NO_TOOLS
        messages = request.get("messages", [])
        asked = "".join(text_of(message) for message in messages if message["role"] == "user")
        steps = next((steps for words, steps in script.items() if words in asked), ["Hello."])
        step = steps[min(sum(m["role"] == "assistant" for m in messages), len(steps) - 1)]
        if isinstance(step, str):
            return step
        return Say(calls=step) if native else "".join(sentinel(n, **args) for n, args in step)

    return model


@pytest.fixture(params=["", "/v1"], ids=["ollama", "openai"])
def doctor(request, lenient, server):
    url = server.url + request.param
    return lambda *args: lenient("doctor", "--model", "weak", "--base-url", url, *args)


def test_a_model_that_is_helped_gets_lines_that_work(doctor, server):
    server.script(capable(native=False))
    found = json.loads(doctor("--quick", "--json")[1])
    assert (found["verdict"], found["passed"]) == ("helps", {"without": 0, "with": 5})
    assert found["finished"] == {"without": 0, "with": 1}
    assert found["probes"][0] == {
        "name": "one call",
        "without": "error",
        "with": "pass",
        "notes": [],
    }
    assert found["formats"] == {"xml_sentinel": 7}
    imports = (
        "from langchain_ollama import ChatOllama; from langchain_openai import ChatOpenAI\n"
        "from llama_index.llms.ollama import Ollama; from llama_index.llms.openai_like import OpenAILike\n"
        "from langchain_lenient import ChatLenient; from llamaindex_lenient import LenientLLM\n"
    )
    printed, names = doctor("--quick")[1], {}
    for field, use in (
        ("recommended", "invoke('Hi').text"),
        ("recommended_llamaindex", "complete('Hi').text"),
    ):
        assert found[field] in printed
        exec(f"{imports}{found[field]}\nanswer = llm.{use}", names)
        assert names["answer"] == "Hello."
    assert printed.strip().endswith(found["recommended_proxy"])
    assert found["recommended_proxy"].startswith(f"lenient serve --upstream {server.url}")


def test_a_model_that_needs_no_wrapper(doctor, server):
    server.script(capable(native=True))
    status, out, _ = doctor("--quick")
    assert (status, "needs no wrapper" in out, "ChatLenient" in out) == (0, True, False)
    assert out.strip().endswith("neither a wrapper nor the proxy.")


def test_a_hopeless_model_is_not_recommended(doctor, server):
    server.script("Bananas are yellow.")
    found = json.loads(doctor("--json")[1])
    assert (found["verdict"], found["recommended"]) == ("not_good_enough", None)
    assert len(found["probes"]) + len(found["tasks"]) == len(TRIALS)


def test_a_model_that_finishes_no_task_is_told_so(doctor, server):
    server.script(capable(native=False, script=RIGHT | {"Then save a note": [[OSLO], "Rain."]}))
    assert "use it for single calls" in doctor("--quick")[1]


def test_a_failing_server_is_not_blamed_on_the_model(doctor, server):
    server.script(lambda r: Fail(500, "out of memory \x1b[2J") if "messages" in r else "")
    out = doctor("--quick")[1]
    assert ("No verdict" in out, "out of memory" in out, "\x1b" in out) == (True, True, False)


def test_an_interrupt_prints_what_there_is(doctor, server, monkeypatch):
    server.script(capable(native=False))
    ask = Asker.ask

    def until_interrupted(self, llm, trial):
        if trial.name == "two calls":
            raise KeyboardInterrupt
        return ask(self, llm, trial)

    monkeypatch.setattr(Asker, "ask", until_interrupted)
    status, out, _ = doctor("--quick")
    assert (status, "3/3" in out, "no verdict" in out) == (130, True, True)


@pytest.mark.parametrize(
    ("failure", "line"),
    [
        (Fail(401, "Wrong key sk-hush"), "refused the key in MY_KEY."),
        (Fail(404, "The model `weak` does not exist"), "has no model 'weak': check --model."),
        (Fail(404, "Not Found"), "(HTTP 404): check --base-url."),
        (Fail(400, "Key sk-hush is over budget"), ""),
    ],
)
def test_the_cause_is_one_line_and_the_key_is_never_printed(
    lenient, server, monkeypatch, failure, line
):
    monkeypatch.setenv("MY_KEY", "sk-hush")
    server.script(failure)
    url = f"{server.url}/v1"
    status, out, err = lenient(
        "doctor", "--quick", "--model", "weak", "--base-url", url, "--key-env", "MY_KEY"
    )
    assert "hush" not in out + err
    if line:
        assert (status, err.count("\n"), err.strip().endswith(line)) == (1, 1, True)


@pytest.fixture
def files(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps([tool("ship", order="integer"), tool("stock")]))

    def arguments(questions):
        (tmp_path / "questions").write_text(questions)
        return "--tools", tmp_path / "tools.json", "--questions", tmp_path / "questions"

    return arguments


def test_the_users_own_tools_and_questions(doctor, server, files):
    script = {"Ship 7": [[("ship", {"order": "7"})]], "Ship 8": [[("ship", {"order": 9})]]}
    server.script(capable(native=True, script=script))
    questions = [
        {"question": "Ship 7.", "tool": "ship", "args": {"order": 7}},
        {"question": "Ship 8.", "tool": "ship", "args": {"order": 8}},
        {"question": "Say hello.", "tool": None},
    ]
    found = json.loads(doctor("--json", *files("\n".join(map(json.dumps, questions))))[1])
    marks = [(row["without"], row["with"]) for row in found["probes"]]
    assert (marks, found["tasks"]) == ([("fail", "pass"), ("fail", "fail"), ("pass", "pass")], [])
    found = json.loads(doctor("--json", *files("Ship 7.\n\nSay hello.\n"))[1])
    assert [row["with"] for row in found["probes"]] == ["pass", "fail"]
    assert found["verdict"] == "too_few"
    found = json.loads(doctor("--json", *files("")[:2])[1])
    assert [row["name"] for row in found["probes"]] == ["ship", "stock"]


@pytest.mark.parametrize(
    ("questions", "cause"),
    [
        ("\n", "lists no questions"),
        ('[{"question": "Go", "tool": "fly"}]', "question 1 expects 'fly'"),
        ('[{"text": "Go"}]', 'no text under "question"'),
        ('[{"question": "Go", "tools": ["ship"]}]', "has 'tools'"),
    ],
)
def test_a_bad_file_is_one_line_and_no_request(lenient, server, files, questions, cause):
    status, _, err = lenient("doctor", "--model", "m", "--base-url", server.url, *files(questions))
    assert (status, cause in err, err.count("\n"), server.requests) == (1, True, 1, [])


@pytest.mark.parametrize(("route", "root"), [("/v1/chat/completions", "/v1"), ("/api/chat", "")])
def test_a_pasted_route_is_taken_off_the_address(lenient, server, route, root):
    server.script(capable(native=False), pages={"/api/show": {"details": {}}})
    out = lenient("doctor", "--quick", "--model", "weak", "--base-url", server.url + route)[1]
    assert f"base_url='{server.url}{root}'" in out


def test_an_address_of_another_kind_is_not_blamed_on_the_server(lenient, server):
    status, _, err = lenient("doctor", "--model", "m", "--base-url", f"ftp{server.url[4:]}")
    assert (status, err.startswith("--base-url is not an address")) == (1, True)


@pytest.mark.parametrize(
    ("variable", "cause"), [("sk-hush", "variable's name"), ("MY_KEY", "key in MY_KEY has a")]
)
def test_a_key_that_is_given_wrongly_is_not_printed(lenient, server, monkeypatch, variable, cause):
    monkeypatch.setenv("MY_KEY", "“sk-hush”")
    server.script(Fail(401, "No key"))
    url = f"{server.url}/v1"
    status, out, err = lenient("doctor", "--model", "m", "--base-url", url, "--key-env", variable)
    assert (status, cause in err, "hush" in out + err) == (1, True, False)


@pytest.mark.parametrize("route", ["", "/v1"])
@pytest.mark.parametrize("user", ["me:hush%21@", "hush!@", "me:hush/1@"])
def test_no_password_or_key_is_printed(lenient, server, monkeypatch, route, user):
    monkeypatch.setenv("OLLAMA_API_KEY", "sk-quiet")
    server.script(
        Fail(400, "No quota for hush!, or sk-quiet"), pages={"/api/show": {"details": {}}}
    )
    url = server.url.replace("//", f"//{user}") + route
    _, out, err = lenient("doctor", "--quick", "--model", "weak", "--base-url", url)
    assert "No quota" in out or "not an address" in err
    assert [secret for secret in ("hush", "quiet") if secret in out + err] == []


def test_a_question_may_start_with_a_bracket(doctor, server, files):
    server.script("Hello.")
    found = json.loads(doctor("--json", *files("[urgent] Ship 7.\n"))[1])
    assert [row["name"] for row in found["probes"]] == ["[urgent] Ship 7."]

"""What is learnt from a server, and what is done with it."""

import json
import re
from dataclasses import fields, replace

import pytest

from lenient_core import CallFormat, Catalog, Family, Wording, explain, parse
from lenient_core.models.families import FAMILIES, by_name
from lenient_core.models.probes import ask
from lenient_core.models.protocols import OLLAMA, OPENAI, Client
from lenient_core.models.sources import capabilities_of
from lenient_core.prompt import call_formats
from tests.clients import OLLAMAS, OPENAIS
from tests.helpers import called, sentinel, tool
from tests.models.quirks import roles
from tests.server import Fail, Say

TOOLS = [tool("add", None, "Add two numbers", a="integer", b="integer")]
ADD, ADDED = sentinel("add", a=1, b=2), [("add", {"a": 1, "b": 2})]
AFTER = [("user", "Add."), ("calls", [("c1", "add", {"a": 1, "b": 2})]), ("tool", "c1", "3")]


def ollama(**shown):
    running = {"models": [{"name": "weak:latest", "context_length": 4096}]}
    return {
        **listing("library"),
        "/api/show": {"capabilities": ["completion", "tools"], "modelfile": "FROM x"} | shown,
        "/api/ps": running,
    }


def listing(owner, name="weak", **card):
    return {"/v1/models": {"data": [{"id": name, "owned_by": owner, **card}]}}


def llama_cpp(path="/models/granite-3.3-2b.gguf", **caps):
    props = {"model_path": path, "chat_template_caps": caps}
    return listing("llamacpp") | {
        "/props": props | {"default_generation_settings": {"n_ctx": 6144}}
    }


def learnt(answer):
    return {fact: entry["value"] for fact, entry in answer.report["learnt"].items()}


@pytest.mark.parametrize("client", OPENAIS)
@pytest.mark.parametrize(
    ("pages", "server_name", "family", "size"),
    [
        (ollama(details={"family": "qwen3"}), "Ollama", "qwen3", 4096),
        (llama_cpp(), "llama.cpp", "granite", 6144),
        (listing("vllm", root="zai-org/GLM-4.5", max_model_len=9000), "vLLM", "glm", 9000),
        (listing("sglang", max_model_len=8000) | {"/model_info": {"model_path": "Kimi-K2"}}, "SGLang", "kimi", 8000),
        (listing("organization_owner") | {"/api/v1/models": {"models": [{"key": "weak", "architecture": "phi3", "loaded_instances": [{"config": {"context_length": 7000}}]}]}}, "LM Studio", "phi", 7000),
        (listing("tgi", "tgi") | {"/info": {"model_id": "Llama-3.1-8B", "max_input_tokens": 5000}}, "TGI", "llama", 5000),
    ],
)  # fmt: skip
def test_each_server_is_asked_in_its_own_way(server, wrap, pages, server_name, family, size):
    server.script(ADD, pages=pages)
    answer = wrap().ask(TOOLS)
    assert learnt(answer).items() >= {"server": server_name, "family": family}.items()
    assert learnt(answer)["context_size"] == size
    assert f"family: {family} (from the probe)" in str(explain(answer.raw))
    assert {key for _, key in server.probes} == {"Bearer secret-key"}


def test_the_server_is_asked_once_and_not_if_told_so(server, wrap, way):
    server.script(ADD, pages=ollama(capabilities=["completion"]))
    wrapper = wrap()
    wrapper.ask(TOOLS, way=way)
    asked = len(server.probes)
    assert wrapper.ask(TOOLS, way=way).report["mode"] == "prompt"
    assert wrap(probe=False).ask(TOOLS, way=way).report["mode"] == "native"
    assert (len(server.probes), len(server.requests)) == (asked, 3)


@pytest.mark.parametrize("page", [Fail(500, "no"), [], "<html>", {"data": 3, "template": 4}])
def test_a_failed_probe_changes_nothing(server, wrap, page):
    server.script(ADD, pages=dict.fromkeys(["/api/show", "/v1/models", "/props"], page))
    wrap().ask(TOOLS)
    wrap(probe=False).ask(TOOLS)
    assert server.requests[0] == server.requests[1]


@pytest.mark.parametrize(
    "host",
    [
        "api.openai.com",
        "openrouter.ai",
        "api.groq.com",
        "a.openai.azure.com",
        "bedrock-runtime.us-east-1.amazonaws.com",
    ],
)
def test_a_hosted_service_is_never_asked(host):
    assert list(ask(Client("openai", "m", OPENAI, True, f"https://{host}/v1"))) == []


@pytest.mark.parametrize("host", ["ec2-1.compute-1.amazonaws.com", "a.westus.cloudapp.azure.com"])
def test_a_machine_in_a_cloud_is_no_hosted_service(host):
    client = Client("openai", "gpt-3.5-turbo", OPENAI, True, f"https://{host}/v1")
    assert next(ask(client)).url == f"https://{host}/v1/models"  # No driver carries it.
    assert not capabilities_of(client, {}).calls_natively


@pytest.mark.parametrize("client", OPENAIS)
@pytest.mark.parametrize(("owner", "route"), [("llamacpp", ""), ("llama-swap", "/upstream/weak")])
def test_a_router_is_told_the_model_and_asked_again_once_that_is_loaded(server, wrap, owner, route):
    server.script(ADD, pages=listing(owner) | {"/props": {"role": "router"}})
    wrapper = wrap()
    assert wrapper.ask(TOOLS).report["mode"] == "native"
    server.pages["/props?model=weak&autoload=false"] = llama_cpp(supports_tools=False)["/props"]
    assert learnt(wrapper.ask(TOOLS)).items() >= {"family": "granite", "shows_tools": False}.items()
    assert server.probes[-1][0] == f"{route}/apply-template"


@pytest.mark.parametrize("client", OPENAIS)
def test_the_template_for_tools_outranks_what_is_said_of_the_other(server, wrap):
    pages = llama_cpp(supports_tools=False)
    pages["/props"]["chat_template_tool_use"] = "{% for t in tools %}{{ m.tool_calls }}"
    server.script(ADD, pages=pages)
    assert wrap().ask(TOOLS).report["mode"] == "native"


@pytest.mark.parametrize("client", OPENAIS)
def test_mlx_lms_404_for_a_templates_error_is_stepped_down_from(server, wrap):
    refusal = Fail(404, "'dict object' has no attribute 'description'", layout="text")
    server.script(lambda request: refusal if request.get("tools") else ADD)
    assert wrap().ask(TOOLS).calls == ADDED


@pytest.mark.parametrize("client", OPENAIS)
def test_a_lone_model_in_a_cache_is_not_taken_for_ours(server, wrap):
    server.script(ADD, pages={"/v1/models": {"data": [{"id": "mlx-community/gemma-3-1b"}]}})
    assert learnt(wrap(inner={"model": "qwen3"}).ask(TOOLS))["family"] == "qwen3"


@pytest.mark.parametrize(
    ("architecture", "model", "family"),
    [
        ("deepseek2", "glm-4.7-flash", "glm"),
        ("deepseek2", "kimi-k2", "kimi"),
        ("granite", "granite4:micro", "granite4"),
        ("deepseek2", "mine", "deepseek"),
        ("qwen3", "llama3-killer", "qwen3"),
    ],
)
def test_a_name_outranks_only_an_architecture_that_families_share(architecture, model, family):
    client = Client("ollama", model, OLLAMA, True)
    assert capabilities_of(client, {"architecture": architecture}).family.name == family


@pytest.mark.parametrize(
    ("model", "shown"), [("weak", {"remote_host": "https://example"}), ("weak:120b-cloud", {})]
)
def test_a_cloud_model_has_its_full_length(server, wrap, model, shown):
    server.script(ADD, pages=ollama(model_info={"x.context_length": 99_000}, **shown))
    tools = [tool("add", None, "Add. " * 4000, a="integer", b="integer")]
    answer = wrap(inner={"model": model}, tool_mode="prompt").ask(tools)  # A warning would raise.
    assert learnt(answer)["context_size"] == 99_000


@pytest.mark.parametrize("client", OLLAMAS)
@pytest.mark.parametrize(("settings", "sent"), [("", 1.0), ("repeat_penalty    1.2", None)])
def test_a_modelfiles_repeat_penalty_stays(server, wrap, settings, sent):
    server.script(ADD, pages=ollama(parameters=f"stop x\n{settings}"))
    wrap(tool_mode="prompt").ask(TOOLS)
    assert server.requests[0]["options"].get("repeat_penalty") == sent


def test_a_modelfiles_system_prompt_stays(server, wrap):
    server.script(ADD, pages=ollama(system="You are a pirate."))
    wrap(tool_mode="prompt").ask(TOOLS)
    wrap(tool_mode="prompt").ask(TOOLS, [("system", "Be brief."), ("user", "Go.")])
    assert ["pirate" in server.said(number) for number in (0, 1)] == [True, False]


def test_a_built_in_parser_is_not_given_the_form_that_it_looks_for(server, wrap):
    server.script("Three.", pages=ollama(modelfile="FROM x\nPARSER qwen3-coder\n"))
    answer = wrap(tool_mode="prompt").ask(TOOLS, AFTER)
    assert ("<tool_call>" in server.said(0), learnt(answer)["family"]) == (False, "qwen3-coder")


@pytest.mark.parametrize("client", OPENAIS)
def test_what_a_template_leaves_out_is_written_as_text(server, wrap):
    server.script("Three.", pages=llama_cpp(supports_tools=True, supports_tool_calls=False))
    wrap().ask(TOOLS, AFTER)
    assert '[{"name": "add", "arguments": {"a": 1, "b": 2}}]' in server.said(0)
    assert roles(server.requests[0]) == ["user", "assistant", "tool"]
    server.script("Three.", pages=llama_cpp(supports_tools=False, supports_system_role=False))
    wrap().ask(TOOLS, AFTER)
    assert roles(server.requests[0]) == ["user", "assistant", "user"]
    assert "Add two numbers" in server.said(0)


@pytest.mark.parametrize("client", OPENAIS)
def test_a_server_that_ignores_a_named_choice_is_offered_that_tool_alone(server, wrap):
    server.script(ADD, pages=llama_cpp())
    wrap().ask([*TOOLS, tool("ping")], tool_choice="add")
    assert (len(server.requests[0]["tools"]), server.requests[0]["tool_choice"]) == (1, "required")


@pytest.mark.parametrize("client", OPENAIS)
def test_mistral_gets_its_ids_and_its_order_of_roles(server, wrap):
    server.script(sentinel("nope"), "Three.")
    wrap(inner={"model": "mistral-small"}).ask(TOOLS, AFTER)
    asking, result = server.requests[1]["messages"][1:3]
    assert re.fullmatch("[a-z0-9]{9}", result["tool_call_id"])
    assert asking["tool_calls"][0]["id"] == result["tool_call_id"]
    assert "There is no tool" in server.said(1)
    assert "tool user" not in " ".join(roles(server.requests[1]))


def test_llama_is_told_a_batch_one_call_at_a_time(server, wrap):
    batch = [("c1", "add", {"a": 1, "b": 2}), ("c2", "add", {"a": 3, "b": 4})]
    history = [("user", "Add."), ("calls", batch), ("tool", "c1", "3"), ("tool", "c2", "7")]
    server.script("Done.")
    wrap(inner={"model": "llama3.1"}, hint=False).ask(TOOLS, history)
    assert roles(server.requests[0]) == ["user", "assistant", "tool", "assistant", "tool"]


@pytest.mark.parametrize("client", OPENAIS)
def test_the_clients_default_name_is_no_frontier_model(server, wrap):
    server.script('{"name": "add", "arguments": {"a": 1, "b": 2}}')
    assert wrap(inner={"model": "gpt-3.5-turbo"}).ask(TOOLS).calls == ADDED


@pytest.mark.parametrize(
    ("name", "family"),
    {
        "qwen2.5:7b": "qwen2.5", "Qwen/Qwen3-8B": "qwen3", "qwen3-coder:30b": "qwen3-coder",
        "deepseek-r1-distill-qwen-7b": "deepseek", "Meta-Llama-3.1-8B": "llama", "phi4-mini": "phi",
        "devstral": "mistral", "gemma3:4b": "gemma", "gpt-oss:20b": "gpt-oss", "dolphin": None,
        "SmolLM3-3B": "smollm3", "smollm2:1.7b": "smollm", "ollama3": None,
        "DeepSeek-V3.2": "deepseek-v3.2", "DeepSeek-V3.2-Exp": "deepseek", "deepseek-v4-flash": "deepseek-v4",
    }.items(),
)  # fmt: skip
def test_a_family_is_known_by_its_name(name, family):
    assert getattr(by_name(name), "name", None) == family


@pytest.mark.parametrize(
    "form", [*dict.fromkeys(each.call_format for each in FAMILIES), call_formats.NEUTRAL]
)
def test_every_form_that_is_taught_is_read(form):
    calls = [("save", {"text": 'a "b"\nc', "n": 2}), ("save", {"text": "é", "n": 3})]
    catalog = Catalog([tool("save", text="string", n="integer")])
    assert called(parse(form.write(calls), catalog)) == calls


def test_a_users_own_family_replaces_every_word(server, wrap):
    texts = [each.name for each in fields(Wording) if each.name != "rejections"]
    wording = Wording(**dict.fromkeys(texts, "§"), rejections={"unknown_tool": "§"})
    form = CallFormat(lambda name, args: "§", results=lambda results: "§")
    server.script(sentinel("nope"), "Drei.")
    wrap(family=Family("mine", form, wording=wording), tool_mode="prompt").ask(TOOLS, AFTER)
    assert set(server.said(1).split()) == {"§", "Add."}


def test_a_wrong_family_or_placeholder_is_named(wrap):
    with pytest.raises(ValueError, match=r"There is no family 'quen'.*qwen"):
        wrap(family="quen")
    with pytest.raises(ValueError, match=r"Wording.hint has no placeholder \{tools\}"):
        replace(Family.named("qwen3").wording, hint="{tools}")


def test_an_overflow_is_told_before_the_request_where_the_size_is_known(server, wrap):
    server.script("Hi.", pages=ollama())
    with pytest.warns(UserWarning, match="overflows weak's context of 4096"):
        answer = wrap(overflow="warn").ask(TOOLS, "word " * 4000)
    assert answer.report["overflow"]["source"] == "estimate"
    assert server.said(0) == "word " * 4000


@pytest.mark.parametrize("client", ["langchain-ollama"])
def test_an_overflow_is_told_from_the_token_count_otherwise(server, wrap):
    server.script(Say("Hi.", input_tokens=4900), Say("Hi.", input_tokens=2048))
    assert "overflow" not in wrap().ask(TOOLS, "word " * 4000).report
    with pytest.warns(UserWarning, match="overflows"):
        assert wrap().ask(TOOLS, "word " * 4000).report["overflow"]["source"] == "token count"


@pytest.mark.parametrize(
    ("model", "request_text", "retried"),
    [
        ("granite3.3", "Go.", True),
        ("granite3.3", "Write JSON that calls water_plants.", False),
        ("weak", "Go.", False),
    ],
)
def test_a_made_up_tool_whose_marker_was_stripped(server, wrap, model, request_text, retried):
    made_up = json.dumps([{"name": "water_plants", "arguments": {}}])
    server.script(made_up, "I have no such tool.")
    answer = wrap(inner={"model": model}).ask(TOOLS, request_text)
    assert answer.text == ("I have no such tool." if retried else made_up)


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("smollm:360m", "smollm"),
        ("SmolLM-360M-Instruct", "smollm"),
        ("smollm3:3b", "smollm3"),
        ("qwen:32b", "qwen"),
        ("qwen:2b", "qwen"),
        ("Qwen3-32B", "qwen3"),
        ("qwen3.5:4b", "qwen3-coder"),
        ("granite:4b", "granite"),
        ("gemma:4b", "gemma"),
        ("gemma4:e4b", "gemma4"),
        ("llama-7b", "llama"),
    ],
)
def test_a_size_is_not_taken_for_a_version(name, family):
    assert by_name(name).name == family

"""The four real clients behind one face, so that a conversation can be run through each."""

import asyncio
import functools
import operator
import ssl
from dataclasses import dataclass

import openai
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from llama_index.core.base.llms.types import ChatMessage, TextBlock, ThinkingBlock, ToolCallBlock
from llama_index.core.tools import FunctionTool, ToolMetadata
from llama_index.llms.ollama import Ollama
from llama_index.llms.openai_like import OpenAILike
from ollama import AsyncClient, Client
from pydantic import BaseModel

from langchain_lenient import ChatLenient
from llamaindex_lenient import LenientLLM

CLIENTS = ["langchain-ollama", "langchain-openai", "llamaindex-ollama", "llamaindex-openai"]
OLLAMAS, OPENAIS = CLIENTS[::2], CLIENTS[1::2]
WAYS = ["whole", "stream", "async", "astream"]
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Never used, but the default takes 50 ms to load.


def inner_model(client, url, model="weak", timeout=10, **settings):
    http = {"verify": _TLS, "timeout": timeout}
    if client == "langchain-ollama":
        return ChatOllama(model=model, base_url=url, client_kwargs=http, **settings)
    if client == "llamaindex-ollama":
        clients = {"client": Client(url, **http), "async_client": AsyncClient(url, **http)}
        return Ollama(model=model, base_url=url, **{"context_window": 4096} | clients | settings)
    common = {"model": model, "api_key": "secret-key", "max_retries": 0, "timeout": timeout}
    common["http_client"] = openai.DefaultHttpxClient(**http)
    async_client = openai.DefaultAsyncHttpxClient(**http)
    if client == "langchain-openai":
        return ChatOpenAI(base_url=f"{url}/v1", http_async_client=async_client, **common | settings)
    common |= {"is_chat_model": True, "is_function_calling_model": True}
    return OpenAILike(api_base=f"{url}/v1", async_http_client=async_client, **common | settings)


def function_tool(spec):
    """A LlamaIndex tool with a given JSON schema, as its MCP integration makes them."""
    function = spec["function"]

    class Arguments(BaseModel):
        @classmethod
        def model_json_schema(cls, *args, **kwargs):
            return dict(function["parameters"])

    about = ToolMetadata(function.get("description", ""), function["name"], Arguments)
    return FunctionTool(fn=lambda **kwargs: "", metadata=about)


@dataclass
class Answer:
    text: str
    reasoning: str
    calls: list
    ids: list
    report: dict | None
    tokens: int
    raw: object

    @property
    def reasons(self):
        return [entry["reason"] for entry in self.report["rejected"]]


class Wrapper:
    """A history item is (role, text), ("calls", [(id, name, args)], any prose),
    ("tool", id, text), or an earlier Answer."""

    def __init__(self, client, url, inner=None, **options):
        self.langchain = client.startswith("langchain")
        model = inner_model(client, url, **inner or {})
        self.llm = (ChatLenient if self.langchain else LenientLLM)(model, **options)

    def ask(self, tools, history="Go.", way="whole", **settings):
        if way.startswith("a"):
            return asyncio.run(self.aask(tools, history, way, **settings))
        return self.answer(self.start(tools, history, way, **settings), way)

    async def aask(self, tools, history="Go.", way="async", **settings):
        started = self.start(tools, history, way, **settings)
        started = await started if asyncio.iscoroutine(started) else started
        return self.answer([step async for step in started] if way == "astream" else started, way)

    def start(self, tools, history, way, tool_choice=None, parallel=True, **settings):
        history = [("user", history)] if isinstance(history, str) else history
        if self.langchain:
            settings |= {} if parallel else {"parallel_tool_calls": False}
            bound = self.llm.bind_tools(tools, tool_choice=tool_choice, **settings)
            method = {"whole": "invoke", "async": "ainvoke"}.get(way, way)
            return getattr(bound, method)([_langchain_message(item) for item in history])
        if tool_choice not in (None, "any"):
            settings["tool_choice"] = tool_choice
        method = {"whole": "chat", "async": "achat"}.get(way, f"{way}_chat")
        return getattr(self.llm, f"{method}_with_tools")(
            [*map(function_tool, tools)],
            chat_history=[_llamaindex_message(item) for item in history],
            tool_required=tool_choice == "any",
            allow_parallel_tool_calls=parallel,
            **settings,
        )

    def answer(self, result, way):
        steps = list(result) if "stream" in way else [result]
        if self.langchain:
            message = functools.reduce(operator.add, steps)
            return Answer(
                message.text,
                message.additional_kwargs.get("reasoning_content", ""),
                [(call["name"], call["args"]) for call in message.tool_calls],
                [call["id"] for call in message.tool_calls],
                message.response_metadata.get("lenient"),
                (message.usage_metadata or {}).get("total_tokens", 0),
                message,
            )
        last = steps[-1]
        calls = self.llm.get_tool_calls_from_response(last, error_on_no_tool_call=False)
        if "stream" in way:
            assert "".join(step.delta for step in steps) == (last.message.content or "")
        return Answer(
            last.message.content or "",
            "".join(b.content for b in last.message.blocks if isinstance(b, ThinkingBlock)),
            [(call.tool_name, call.tool_kwargs) for call in calls],
            [call.tool_id for call in calls],
            last.additional_kwargs.get("lenient"),
            last.additional_kwargs.get("total_tokens", 0),
            last,
        )


def _langchain_message(item):
    match item:
        case Answer():
            return item.raw
        case ("tool", call_id, text):
            return ToolMessage(text, tool_call_id=call_id)
        case ("calls", calls, *prose):
            calls = [{"id": id, "name": name, "args": args} for id, name, args in calls]
            return AIMessage(
                "".join(prose),
                tool_calls=[call for call in calls if isinstance(call["args"], dict)],
                invalid_tool_calls=[call for call in calls if isinstance(call["args"], str)],
            )
    return {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}[item[0]](item[1])


def _llamaindex_message(item):
    match item:
        case Answer():
            return item.raw.message
        case ("tool", call_id, text):
            return ChatMessage(
                role="tool", content=text, additional_kwargs={"tool_call_id": call_id}
            )
        case ("calls", calls, *prose):
            blocks = [
                ToolCallBlock(tool_call_id=i, tool_name=n, tool_kwargs=a) for i, n, a in calls
            ]
            return ChatMessage(
                role="assistant", blocks=[*(TextBlock(text=t) for t in prose), *blocks]
            )
    return ChatMessage(role=item[0], blocks=[TextBlock(text=item[1])])

"""A client's chat request: as the core's task, and as the body of each request to the upstream."""

import json
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from lenient_clients import wire
from lenient_clients.wire import without
from lenient_core.api import Binding, Memory, Output, Request, Task
from lenient_proxy import history
from lenient_proxy.errors import ProxyError, Unrepairable
from lenient_proxy.protocols.base import ChatProtocol, Json, encoded

_CHOICE = ("tool_choice", "parallel_tool_calls")
_DEEPEST = 100  # levels of an earlier call's arguments, as for a call that the core reads


class _Function(BaseModel):
    name: str | None = None


class _Call(BaseModel):
    id: str | None = None
    function: _Function | None = None


class _Part(BaseModel):
    text: str | None = None


class _Message(BaseModel):
    role: str
    content: str | list[_Part | str] | None = None
    images: list[Any] | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None
    tool_name: str | None = None
    name: str | None = None


class _Body(BaseModel):
    """The fields that the proxy reads, in every shape that some server takes."""

    model: str | None = None
    messages: list[_Message]
    tools: list[Json] | None = None
    options: Json | None = None


class ChatRequest:
    def __init__(self, protocol: ChatProtocol, body: Json, raw: bytes) -> None:
        self.protocol = protocol
        self.raw = raw
        self.body = body
        self.model = str(self.body.get("model") or "")
        stream = self.body.get("stream")
        self.streamed = protocol.streams_by_default if stream is None else bool(stream)

    @property
    def involves_tools(self) -> bool:
        """Whether it offers tools or holds earlier calls. With no messages, Ollama only loads."""
        messages = self.body.get("messages")
        if not isinstance(messages, list):
            return bool(messages and self.body.get("tools"))
        called = any(wire.part(message, "tool_calls") for message in messages)
        return bool(messages) and (called or bool(self.body.get("tools")))

    @property
    def tool_names(self) -> list[Any]:
        return [_name(tool) for tool in self.body.get("tools") or () if "function" in tool]

    def task(self, memory: Memory) -> Task:
        body, protocol = self.body, self.protocol
        try:
            _Body.model_validate(body)
            messages = history.to_core(body["messages"], protocol)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"][:3]))
            message = f"The request is malformed at {place}: {first['msg']}."
            raise ProxyError.invalid(message) from None
        except TypeError as error:
            raise ProxyError.invalid(str(error)) from None
        self._check_repairable()
        tools = body.get("tools") or []
        functions = [tool for tool in tools if "function" in tool]
        answer = self._answer_tool(functions)
        try:
            catalog = memory.catalog([*functions, *answer])
        except (TypeError, ValueError) as error:
            raise Unrepairable(str(error)) from None
        field = protocol.format_field
        try:
            return wire.task_of(
                messages,
                catalog,
                body if functions else without(body, "tool_choice"),
                server_tools=len(functions) < len(tools),
                output=Output(True, {field: body[field]}) if answer else Output(),
            )
        except ValueError as error:
            raise ProxyError.invalid(str(error)) from None
        except (TypeError, KeyError, AttributeError):
            raise ProxyError.invalid("The request is malformed at tool_choice.") from None

    def written(self, request: Request, model: str) -> bytes:
        """Return the body for `request`: the client's own bytes, if the core changes nothing."""
        protocol, body = self.protocol, dict(self.body)
        if ours := wire.ollama_options(request, protocol.options(body)):
            body["options"] = protocol.options(body) | ours
        body["messages"] = [history.from_core(message, protocol) for message in request.messages]
        if request.fallback:
            body["model"] = model
        if request.tools is None or request.choice != "given":
            body = without(body, *_CHOICE)
        if request.tools is None:
            body.pop("tools", None)
        else:
            offered = request.tools
            body["tools"] = [t for t in body["tools"] if "function" not in t or _name(t) in offered]
            body |= {"tool_choice": "required"} if request.choice == "required" else {}
        if not request.callers_format:
            body.pop(protocol.format_field, None)
        body = wire.merged(body, request.reasoning_off) | dict(request.constraint)
        return self.raw if body == self.body else encoded(body)

    def _check_repairable(self) -> None:
        body = self.body
        if body.get("n") not in (None, 1):
            raise Unrepairable("It asks for several choices.")
        if body.get("_debug_render_only"):
            raise Unrepairable("It asks for the prompt, and not for a reply.")
        calls = [call for message in body["messages"] for call in message.get("tool_calls") or ()]
        if any(each.get("type") == "custom" for each in [*(body.get("tools") or ()), *calls]):
            raise Unrepairable("It has a custom tool, whose input is free text.")
        if any(_is_too_deep(wire.part(call.get("function"), "arguments")) for call in calls):
            raise Unrepairable(f"An earlier call is nested more than {_DEEPEST} levels deep.")

    def _answer_tool(self, functions: list[Json]) -> list[Binding]:
        """Beside tools, the core knows a response format's schema as a tool that nothing runs."""
        name, schema = self.protocol.answer_schema(self.body)
        name = name or "Answer"
        if not functions or not isinstance(schema, dict) or name in map(_name, functions):
            return []
        return [Binding({"name": name, "parameters": schema}, is_answer=True)]


def parsed(raw: bytes) -> Json:
    try:
        body = json.loads(raw)
    except (ValueError, RecursionError) as error:
        raise ProxyError(400, "invalid_json", f"The body is not JSON: {error}.") from None
    if not isinstance(body, dict):
        raise ProxyError.invalid("The body has to be a JSON object.")
    return body


def _is_too_deep(arguments: Any) -> bool:
    if isinstance(arguments, str) and arguments.count("[") + arguments.count("{") > _DEEPEST:
        with suppress(ValueError):
            arguments = json.loads(arguments)
    level = [arguments]
    for _ in range(_DEEPEST + 1):
        nested = [each for each in level if isinstance(each, dict | list)]
        if not nested:
            return False
        level = [v for each in nested for v in (each.values() if isinstance(each, dict) else each)]
    return True


def _name(tool: Json) -> Any:
    return wire.part(tool["function"], "name")

"""The tools of a Responses request. A chat model sees each as a plain function."""

from typing import NamedTuple

from lenient_proxy.protocols.base import Json
from lenient_proxy.translators.chat_body import function_tool, mention_hosted

_ONE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}


class Declared(NamedTuple):
    tool: Json
    namespace: str | None

    @property
    def is_custom(self) -> bool:
        """Whether its input is free text, which the function takes as its one parameter."""
        return bool(self.tool["type"] == "custom")

    def as_function(self) -> Json:
        tool, name = self.tool, flat_name(self.tool["name"], self.namespace)
        if not self.is_custom:
            return function_tool(name, tool, tool.get("parameters"))
        about = tool.get("description") or ""
        if grammar := (tool.get("format") or {}).get("definition"):
            about += f"\n\nThe text of `input` follows this grammar:\n{grammar}"
        return function_tool(name, {"description": about.strip()}, _ONE_TEXT)


def declared_in(asked: Json) -> list[Declared]:
    found = []
    for entry in asked.get("tools") or ():
        namespace = entry["name"] if entry["type"] == "namespace" else None
        for tool in entry["tools"] if namespace else [entry]:
            if tool["type"] in ("function", "custom"):
                found.append(Declared(tool, namespace))
            else:
                mention_hosted(tool["type"])
    return found


def flat_name(name: str, namespace: str | None) -> str:
    return f"{namespace.removesuffix('__')}__{name}" if namespace else name

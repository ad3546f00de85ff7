"""The tools as the user bound them, and what the core needs to know about each."""

import inspect
from collections.abc import Collection, Sequence
from typing import Any, TypeGuard

from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_core.utils.pydantic import is_basemodel_subclass
from pydantic import BaseModel

from lenient_core.face import Memory, annotations, wire

# The keywords of a `Toolset`, and of the method and the list of previews of a structured output.
TOOLSET, OUTPUT, PREVIEWS = OUR_KEYWORDS = "lenient_tools", "lenient_output", "lenient_previews"


class Toolset:
    def __init__(self, tools: Sequence[Any], memory: Memory, response_format: Any = None) -> None:
        self._pairs = [(_spec(tool), tool) for tool in _distinct(tools)]
        self.specs = [spec for spec, _ in self._pairs]
        # A provider's built-in tools have no "function". They are the server's business.
        functions = [(spec, tool) for spec, tool in self._pairs if "function" in spec]
        # An agent's `ToolStrategy` binds its schemas as tools with nothing to run.
        self._schemas = tuple(tool.name for _, tool in functions if _runs_nothing(tool))
        # Its `ProviderStrategy` binds a format, which the core knows as one more such tool.
        answer = _as_tool(response_format)
        self.has_format = bool(answer) and all(_name(answer) != _name(s) for s, _ in functions)
        if self.has_format:
            self._schemas, functions = (_name(answer),), [*functions, (answer, answer)]
        self.catalog = memory.catalog([(_marked(s, t), _loses_keys(t)) for s, t in functions])
        self.models = {
            _name(spec): tool.tool_call_schema if isinstance(tool, BaseTool) else tool
            for spec, tool in functions
        }

    def answer_tools(self, choice: Any) -> tuple[str, ...]:
        """Unless a call is forced, a tool with nothing to run is one that the caller runs."""
        return self._schemas if self.has_format or choice == "any" else ()

    def named(self, names: Collection[str]) -> list[Any]:
        """Return these tools as they were given, and the provider's own."""
        kept = [t for spec, t in self._pairs if "function" not in spec or _name(spec) in names]
        return [*map(wire.as_function, kept)]

    def __repr__(self) -> str:  # Part of LangChain's cache key.
        return f"Toolset({self.catalog.fingerprint})"


def _distinct(tools: Sequence[Any]) -> list[Any]:
    """A model and its own JSON schema are one tool given twice, not two with one name."""
    schemas = [_json_schema(tool) for tool in tools if is_basemodel_subclass(tool)]
    return [tool for tool in tools if not (isinstance(tool, dict) and tool in schemas)]


def _name(spec: dict[str, Any]) -> str:
    name: str = spec["function"]["name"]
    return name


def _runs_nothing(tool: Any) -> bool:
    return type(tool) is StructuredTool and not (tool.func or tool.coroutine)


def _as_tool(response_format: Any) -> dict[str, Any]:
    given = response_format.get("json_schema") if isinstance(response_format, dict) else None
    if not isinstance(given, dict) or given.get("schema", {}).get("type") != "object":
        return {}
    function = {"name": given.get("name") or "Answer", "parameters": given["schema"]}
    return {"type": "function", "function": function}


def _marked(spec: dict[str, Any], tool: Any) -> dict[str, Any]:
    """Add what an MCP server or a supervisor has said of the tool. No server is sent this."""
    said = tool.metadata if isinstance(tool, BaseTool) else wire.part(tool, "annotations")
    hints = annotations(said)
    return spec | {"annotations": hints} if hints else spec


def _is_model(thing: Any) -> TypeGuard[type[BaseModel]]:
    return isinstance(thing, type) and issubclass(thing, BaseModel)


def _json_schema(model: Any) -> Any:
    return model.model_json_schema() if _is_model(model) else model.schema()  # or pydantic 1


def _spec(tool: Any) -> dict[str, Any]:
    tool = wire.as_function(tool)
    spec = convert_to_openai_tool(tool)
    # That conversion inlines references, and so cuts a recursive schema short.
    source = tool.tool_call_schema if isinstance(tool, BaseTool) else tool
    if _is_model(source) and "{}" in repr(spec):
        source = source.model_json_schema()
    if isinstance(source, dict) and source is not tool and {"$defs", "definitions"} & source.keys():
        return {**spec, "function": {**spec["function"], "parameters": source}}
    return spec


def _loses_keys(tool: Any) -> bool:
    """Whether an undeclared key would be dropped, crash the tool, or pose as an injected one."""
    schema = tool.args_schema if isinstance(tool, BaseTool) else tool
    if isinstance(schema, dict):
        return False
    if _is_model(schema):
        hides_some = isinstance(tool, BaseTool) and schema.model_fields.keys() - tool.args.keys()
        return bool(hides_some) or schema.model_config.get("extra") != "allow"
    return schema is None or inspect.isroutine(schema) or hasattr(schema, "__fields__")

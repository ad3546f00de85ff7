"""The tools as the user bound them, and what the core needs to know about each."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeGuard

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_core.utils.pydantic import is_basemodel_subclass
from pydantic import BaseModel

from lenient_core.turn.models import Memo

ORIGINALS = "lenient_tools"  # the keyword under which a `Toolset` is bound


class Toolset:
    def __init__(self, tools: Sequence[Any], memo: Memo) -> None:
        # A model and its own JSON schema are one tool given twice, not two with one name.
        schemas = [_json_schema(tool) for tool in tools if is_basemodel_subclass(tool)]
        self.originals = [t for t in tools if not (isinstance(t, dict) and t in schemas)]
        self.specs = [_spec(tool) for tool in self.originals]
        pairs = zip(self.specs, self.originals, strict=True)
        # A provider's built-in tools have no "function". They are the server's business.
        functions = [(spec, tool) for spec, tool in pairs if "function" in spec]
        self.catalog = memo.catalog([(spec, _loses_keys(tool)) for spec, tool in functions])
        self.validators: dict[str, Callable[[dict[str, Any]], object]] = {
            spec["function"]["name"]: tool.model_validate
            for spec, tool in functions
            if _is_model(tool)
        }

    def __repr__(self) -> str:  # Part of LangChain's cache key.
        return f"Toolset({self.catalog.fingerprint})"


def as_openai_tool(tool: Any) -> Any:
    """LangChain takes an MCP tool for a function with no parameters."""
    if isinstance(tool, dict) and "inputSchema" in tool:
        function = {key: tool[key] for key in ("name", "description") if key in tool}
        return {"type": "function", "function": function | {"parameters": tool["inputSchema"]}}
    return tool


def _is_model(thing: Any) -> TypeGuard[type[BaseModel]]:
    return isinstance(thing, type) and issubclass(thing, BaseModel)


def _json_schema(model: Any) -> Any:
    return model.model_json_schema() if _is_model(model) else model.schema()  # or pydantic 1


def _spec(tool: Any) -> dict[str, Any]:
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

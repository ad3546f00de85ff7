"""The tools as the user bound them, and what the core needs to know about each."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel

from lenient_core.turn.models import Memo

ORIGINALS = "lenient_tools"  # the keyword under which a `Toolset` is bound


class Toolset:
    def __init__(self, tools: Sequence[Any], memo: Memo) -> None:
        pairs = [(_spec(tool), tool) for tool in tools]
        # A class and its own JSON schema are one tool given twice, not two with one name.
        classes = [spec for spec, tool in pairs if isinstance(tool, type)]
        pairs = [(s, t) for s, t in pairs if not (isinstance(t, dict) and s in classes)]
        self.specs = [spec for spec, _ in pairs]
        self.originals = [tool for _, tool in pairs]
        # A provider's built-in tools have no "function". They are the server's business.
        functions = [(spec, tool) for spec, tool in pairs if "function" in spec]
        self.catalog = memo.catalog([(spec, _loses_keys(tool)) for spec, tool in functions])
        self.validators: dict[str, Callable[[dict[str, Any]], object]] = {
            spec["function"]["name"]: tool.model_validate
            for spec, tool in functions
            if isinstance(tool, type) and issubclass(tool, BaseModel)
        }

    def __repr__(self) -> str:  # Part of LangChain's cache key.
        return f"Toolset({self.catalog.fingerprint})"


def as_openai_tool(tool: Any) -> Any:
    """LangChain takes an MCP tool for a function with no parameters."""
    if isinstance(tool, dict) and "inputSchema" in tool:
        function = {key: tool[key] for key in ("name", "description") if key in tool}
        return {"type": "function", "function": function | {"parameters": tool["inputSchema"]}}
    return tool


def _spec(tool: Any) -> dict[str, Any]:
    spec = convert_to_openai_tool(tool)
    # That conversion inlines references, and so cuts a recursive schema short.
    source = tool.tool_call_schema if isinstance(tool, BaseTool) else tool
    if isinstance(source, type) and issubclass(source, BaseModel) and "{}" in repr(spec):
        source = source.model_json_schema()
    if isinstance(source, dict) and source is not tool and {"$defs", "definitions"} & source.keys():
        return {**spec, "function": {**spec["function"], "parameters": source}}
    return spec


def _loses_keys(tool: Any) -> bool:
    """Whether an undeclared argument would be dropped, crash the tool, or pose as an injected one."""
    schema = tool.args_schema if isinstance(tool, BaseTool) else tool
    if isinstance(schema, dict):
        return False
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        hides_some = isinstance(tool, BaseTool) and schema.model_fields.keys() - tool.args.keys()
        return bool(hides_some) or schema.model_config.get("extra") != "allow"
    return schema is None or inspect.isroutine(schema) or hasattr(schema, "__fields__")

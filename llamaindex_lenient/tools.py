"""The tools of one request, and what the core needs to know about each."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from llama_index.core.program.function_program import get_function_tool
from llama_index.core.tools import BaseTool, QueryEngineTool, RetrieverTool
from pydantic import BaseModel

from lenient_core.face import Catalog, Memory

TOOLSET = "lenient_tools"  # the keyword under which a `Toolset` reaches `chat`


@dataclass(frozen=True)
class Toolset:
    tools: Sequence[BaseTool]
    required: bool = False
    parallel: bool = True
    output: bool = False  # its one tool is the schema of a structured answer

    @classmethod
    def for_output(cls, output_cls: type[BaseModel]) -> "Toolset":
        return cls([get_function_tool(output_cls)], required=True, parallel=False, output=True)

    @property
    def models(self) -> dict[str, Any]:
        return {tool.metadata.get_name(): tool.metadata.fn_schema for tool in self.tools}

    def catalog(self, memory: Memory) -> Catalog:
        return memory.catalog([(_spec(t), _loses_keys(t, self.output)) for t in self.tools])


def _spec(tool: BaseTool) -> dict[str, Any]:
    # Not `to_openai_tool`: agents look a tool up by its name as given, and that alters it.
    about = tool.metadata
    schema = about.fn_schema.model_json_schema() if about.fn_schema else about.get_parameters_dict()
    function = {"name": about.get_name(), "description": about.description, "parameters": schema}
    reads = isinstance(tool, QueryEngineTool | RetrieverTool)
    marks = {"annotations": {"readOnlyHint": True}} if reads else {}
    return {"type": "function", "function": function} | marks


def _loses_keys(tool: BaseTool, is_output: bool) -> bool:
    """Whether an undeclared key would be dropped, crash the tool, or pose as an injected one."""
    function = getattr(tool, "real_fn", None)
    injected = getattr(tool, "requires_context", False) or getattr(tool, "partial_params", None)
    if is_output or injected or function is None:
        return True
    return all(p.kind is not p.VAR_KEYWORD for p in inspect.signature(function).parameters.values())

"""The tools of one request, and what the core needs to know about each."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from llama_index.core.program.function_program import get_function_tool
from llama_index.core.tools import BaseTool, QueryEngineTool, RetrieverTool
from pydantic import BaseModel

from lenient_core.api import Binding, Catalog, Memory, Output, Validator

TOOLSET = "lenient_tools"  # the keyword under which a `Toolset` reaches `chat`


@dataclass(frozen=True)
class Toolset:
    tools: Sequence[BaseTool]
    required: bool = False
    parallel: bool = True
    answer: type[BaseModel] | None = None  # the class of a structured answer
    output: Output = field(default_factory=Output)

    @classmethod
    def for_answer(cls, answer: type[BaseModel], output: Output) -> "Toolset":
        tools = [] if output.as_text else [get_function_tool(answer)]
        return cls(tools, not output.as_text, False, answer, output)

    def catalog(self, memory: Memory) -> Catalog:
        if answer := self.answer:
            return memory.kept((Toolset, answer), lambda: Catalog([_as_answer(answer)]))
        keys = [*map(_identity, self.tools)]
        bindings = map(memory.of_tool, keys, (partial(_binding, tool) for tool in self.tools))
        return memory.kept((Toolset, *keys), lambda: Catalog(bindings))


def _identity(tool: BaseTool) -> object:
    """What a binding is made from. An agent copies its tools, and a closure has one code."""
    about, function = tool.metadata, getattr(tool, "real_fn", None)
    code = getattr(inspect.unwrap(function), "__code__", type(function)) if function else None
    return type(tool), about.name, about.description, about.fn_schema, code, *_injected(tool)


def _as_answer(answer: type[BaseModel]) -> Binding:
    schema = answer.model_json_schema()
    spec = {"name": schema.get("title", answer.__name__), "parameters": schema}
    loses_keys = answer.model_config.get("extra") != "allow"
    return Binding(spec, Validator(answer), loses_keys, is_answer=True)


def _binding(tool: BaseTool) -> Binding:
    # Not `to_openai_tool`: agents look a tool up by its name as given, and that alters it.
    about, model = tool.metadata, tool.metadata.fn_schema
    schema = model.model_json_schema() if model else about.get_parameters_dict()
    spec = {"name": about.get_name(), "description": about.description, "parameters": schema}
    if isinstance(tool, QueryEngineTool | RetrieverTool):
        spec["annotations"] = {"readOnlyHint": True}
    function, injected = getattr(tool, "real_fn", None), _injected(tool)
    taken = inspect.signature(function).parameters if function else {}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in taken.values())

    def forbids(key: str) -> bool:
        """A key goes to the function as it is, where it would crash or pose as an injected one."""
        if key in schema.get("properties", ()):
            return False
        return key in injected or not (takes_any or key in taken)

    # A class with no fields only carries a JSON schema.
    is_model = model and (model.model_fields or not schema.get("properties"))
    validator = Validator(model, forbids, converts=False) if is_model else None
    return Binding(spec, validator, loses_keys=bool(injected) or not takes_any)


def _injected(tool: Any) -> list[str]:
    context = getattr(tool, "ctx_param_name", None)
    return [*getattr(tool, "partial_params", ()), *([context] if context else ())]

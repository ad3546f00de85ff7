"""The tools as the user bound them, and what the core needs to know about each."""

import inspect
import json
from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any

from langchain_core.tools import BaseTool, StructuredTool, Tool, create_schema_from_function
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_core.utils.pydantic import get_fields, is_basemodel_subclass
from pydantic import BaseModel, Field, RootModel, create_model
from typing_extensions import is_typeddict

from langchain_lenient import compat
from lenient_clients import wire
from lenient_core.api import Binding, Catalog, Memory, Output, Validator, annotations

# The keywords of a `Toolset`, and of the list of previews of a structured output.
TOOLSET, PREVIEWS = OUR_KEYWORDS = "lenient_tools", "lenient_previews"

# A plain `Tool` takes one value, under any key.
_OneValue = RootModel[Annotated[dict[str, Any], Field(min_length=1, max_length=1)]]


@dataclass(frozen=True)
class Answer:
    """A structured answer that is wanted beside the tools, or in their place."""

    schema: Any
    output: Output = field(default_factory=Output)


class Toolset:
    def __init__(
        self, tools: Sequence[Any], memory: Memory, answer: Answer | None, *, forced: bool
    ) -> None:
        converted = [memory.of_tool(_identity(t), partial(_converted, t)) for t in _distinct(tools)]
        self._pairs = [(spec, tool) for tool, spec, _ in converted]
        self.specs = [spec for spec, _ in self._pairs]
        self.answer, self.output = answer, answer.output if answer else Output()
        self._bindings = [binding for _, _, binding in converted if binding]
        self.has_server_tools = len(self._bindings) < len(self.specs)
        # An agent's `ToolStrategy` forces a call, and binds its schemas as tools that run nothing.
        schemas = {tool.name for tool in tools if forced and _runs_nothing(tool)}
        if answer and answer.output.as_text:
            self._bindings.append(_as_answer(answer.schema, {*map(_name, self._bindings)}))
        elif answer or schemas:
            self.output = self.output if answer else Output(agent_corrects=True)
            self._bindings = [
                replace(each, is_answer=True) if answer or _name(each) in schemas else each
                for each in self._bindings
            ]
        self.catalog = Catalog(self._bindings)

    @classmethod
    def of(
        cls, tools: Sequence[Any], memory: Memory, answer: Answer | None = None, choice: Any = None
    ) -> "Toolset":
        """An agent binds its tools anew on every turn, so they are converted only once."""
        asked = answer and (_identity(answer.schema), repr(answer.output))
        key = (cls, *map(_identity, tools), asked, choice == "any")
        return memory.kept(key, lambda: cls(tools, memory, answer, forced=choice == "any"))

    def named(self, names: Collection[str]) -> list[Any]:
        """Return these tools as they were given, and the provider's own."""
        wanted = {None, *names}
        kept = (t for spec, t in self._pairs if spec.get("function", {}).get("name") in wanted)
        return [*map(wire.as_function, kept)]

    def __repr__(self) -> str:  # Part of LangChain's cache key.
        return f"Toolset({self.catalog.fingerprint}, {self.output})"

    def __deepcopy__(self, memo: object) -> "Toolset":
        return self

    def __getstate__(self) -> dict[str, Any]:
        """As on a bare model, a pickle holds the tools' schemas and none of their code."""
        bindings = [replace(each, validator=None) for each in self._bindings]
        pairs = [(spec, spec) for spec in self.specs]
        return vars(self) | {"_pairs": pairs, "_bindings": bindings, "catalog": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, catalog=Catalog(state["_bindings"]))


def answer_of(response_format: Any) -> Answer | None:
    """An agent's `ProviderStrategy` binds a format beside its tools."""
    has_schema = wire.part(wire.part(response_format, "json_schema"), "schema")
    if not (has_schema or is_basemodel_subclass(response_format)):
        return None
    fields = {"response_format": response_format}
    return Answer(response_format, Output(True, fields, agent_corrects=bool(has_schema)))


def answer_spec(schema: Any) -> dict[str, Any]:
    """Return the name and the JSON schema, from any of the layouts that LangChain takes."""
    if is_basemodel_subclass(schema):
        return {"name": schema.__name__, "parameters": _json_schema(schema)}
    if not isinstance(schema, dict) or "function" in schema or wire.has_parameters(schema):
        return dict(_spec(schema)["function"])
    named = schema.get("json_schema", schema)
    if "schema" in named:
        return {"name": named.get("name") or "Answer", "parameters": named["schema"]}
    return {"name": schema.get("title") or "Answer", "parameters": schema}


def _as_answer(schema: Any, taken: Collection[str]) -> Binding:
    spec = answer_spec(schema)
    spec["name"] += "_answer" * (spec["name"] in taken)
    return replace(_binding({"function": spec}, schema), is_answer=True)


def _identity(tool: Any) -> object:
    """What a tool is converted from. A dict may have been changed in place, and a class not."""
    if isinstance(tool, dict):
        return json.dumps(tool, default=id, skipkeys=True)
    if not isinstance(tool, BaseTool):
        return id(tool)  # The `Toolset` holds the tool, so that no other gets its id.
    fields = vars(tool)
    marks = [repr(marks) for name in ("metadata", "extras") if (marks := fields.get(name))]
    schema = _identity(fields["args_schema"])
    return type(tool), fields["name"], fields["description"], schema, _runs_nothing(tool), *marks


def _distinct(tools: Sequence[Any]) -> list[Any]:
    """A model and its own JSON schema are one tool given twice, not two with one name."""
    schemas = [_json_schema(tool) for tool in tools if is_basemodel_subclass(tool)]
    return [tool for tool in tools if not (isinstance(tool, dict) and tool in schemas)]


def _name(binding: Binding) -> str:
    return str(binding.spec["function"]["name"])


def _runs_nothing(tool: Any) -> bool:
    return type(tool) is StructuredTool and not (tool.func or tool.coroutine)


def _json_schema(model: Any) -> Any:
    return model.model_json_schema() if issubclass(model, BaseModel) else model.schema()


def _converted(tool: Any) -> tuple[Any, dict[str, Any], Binding | None]:
    """A provider's built-in tools have no "function". They are the server's business."""
    tool = deepcopy(tool) if isinstance(tool, dict) else tool
    spec = _spec(tool)
    return tool, spec, _binding(spec, tool) if "function" in spec else None


def _spec(tool: Any) -> dict[str, Any]:
    tool = wire.as_function(tool)
    spec = convert_to_openai_tool(tool)
    # That conversion inlines references, and so cuts a recursive schema short.
    source: Any = tool.tool_call_schema if isinstance(tool, BaseTool) and tool.args_schema else tool
    if is_basemodel_subclass(source):
        source = _json_schema(source)
    if isinstance(source, dict) and source is not tool and wire.is_recursive(source):
        return {**spec, "function": {**spec["function"], "parameters": source}}
    return spec


def _binding(spec: dict[str, Any], tool: Any) -> Binding:
    """Add what an MCP server or a supervisor has said of the tool. No server is sent this."""
    said = tool.metadata if isinstance(tool, BaseTool) else wire.part(tool, "annotations")
    validator = _validator(tool)
    config = getattr(validator and validator.model, "model_config", {})
    return Binding(
        spec | {"annotations": annotations(said)},
        validator,
        loses_keys=validator is not None and config.get("extra") != "allow",
    )


def _validator(tool: Any) -> Validator | None:
    """Return the model that LangChain checks a call with, or that it makes the schema from."""
    if isinstance(tool, BaseTool):
        return _validator_of_tool(tool)
    if is_typeddict(tool):
        return Validator(compat.model_of_typed_dict(tool), converts=False)
    if inspect.isroutine(tool):
        return Validator(create_schema_from_function(tool.__name__, tool), converts=False)
    return Validator(tool) if is_basemodel_subclass(tool) else None


def _validator_of_tool(tool: BaseTool) -> Validator | None:
    model: Any = tool.args_schema
    shown = tool.tool_call_schema
    if isinstance(model, dict) or isinstance(shown, dict):
        return None
    if model is None:
        return Validator(_OneValue if isinstance(tool, Tool) else shown, converts=False)
    injected = get_fields(model).keys() - get_fields(shown).keys()
    if injected:  # The model that is shown lacks them, but also the tool's validators.
        optional: dict[str, Any] = dict.fromkeys(injected, (Any, None))
        is_current = issubclass(model, BaseModel)
        model = create_model(tool.name, __base__=model, **optional) if is_current else shown
    return Validator(model, forbids=injected.__contains__)

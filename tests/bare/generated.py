"""Generates tools and schemas of every kind, each with values that the bare client takes."""

import datetime
import enum
import inspect
import typing
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from hypothesis import strategies as st
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import BaseTool, StructuredTool, Tool, tool
from llama_index.core.tools import FunctionTool
from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, RootModel, create_model

AWKWARD = [
    "name\tvalue\tfile.txt",
    "a\tb\tc\n1\t2\t3",
    "  </param>",
    '<config><param name="a">1</param></config>',
    "<parameter>5</parameter>",
    "</arg>\n</args>",
    'Write <tool_call>{"name": "f"}</tool_call> to call.',
    "<think>no</think> <|im_end|> [INST]",
    "C:\\temp\\new.txt",
    "null",
    "12",
    "",
]
TEXTS = st.text(max_size=30) | st.sampled_from(AWKWARD)
INTEGERS = st.integers(-(2**53), 2**53)


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Place(BaseModel):
    city: str
    floor: int | None = None


class Node(BaseModel):
    label: str
    children: list["Node"] = []


def _split(value):
    return value.split(",") if isinstance(value, str) else value


PLACES = st.fixed_dictionaries({"city": TEXTS}, optional={"floor": st.none() | INTEGERS})
# A parameter's type, and the JSON that a model may rightly send for it.
PLAIN = [
    (str, TEXTS),
    (int, INTEGERS),
    (float, st.floats(-1e9, 1e9).filter(lambda number: not number.is_integer())),
    (bool, st.booleans()),
    (str | None, st.none() | TEXTS),
    (list[str], st.lists(TEXTS, max_size=3)),
    (dict[str, int], st.dictionaries(TEXTS, INTEGERS, max_size=2)),
    (Literal["a", "b"], st.sampled_from(["a", "b"])),
]
PYDANTIC = [
    (bool, st.sampled_from([0, 1, "yes"])),
    (set[int], st.just([1, 1, 2])),
    (tuple[int, str], st.tuples(INTEGERS, TEXTS).map(list)),
    (Colour, st.sampled_from(["red", "blue"])),
    (datetime.date, st.dates().map(str)),
    (Annotated[list[str], BeforeValidator(_split)], st.sampled_from(["a", "a,b", ["a"]])),
    (Annotated[int, Field(ge=0, le=9)], st.integers(0, 9)),
    (Place, PLACES),
    (list[Place], st.lists(PLACES, max_size=2)),
    (Node, st.just({"label": "a", "children": [{"label": "b", "children": [{"label": "c"}]}]})),
    (int | Place, INTEGERS | PLACES),
    (Any, st.none() | INTEGERS | st.lists(st.booleans(), max_size=2)),
]
KEYS = ["title", "content", "amount", "items", "when", "options"]


@dataclass
class Case:
    fields: dict  # a key -> its type and its default, as `create_model` takes them
    args: dict

    def model(self):
        return create_model("act", __doc__="Act.", **self.fields)

    def function(self, received):
        def act(**given):
            """Act."""
            received.append(given)
            return "done"

        act.__annotations__ = {key: kind for key, (kind, _) in self.fields.items()}
        act.__signature__ = inspect.Signature(
            [
                inspect.Parameter(
                    key,
                    inspect.Parameter.KEYWORD_ONLY,
                    annotation=kind,
                    default=inspect.Parameter.empty if default is ... else default,
                )
                for key, (kind, default) in self.fields.items()
            ]
        )
        return act


@st.composite
def cases(draw, kinds=(*PLAIN, *PYDANTIC), aliases=False):
    fields, args = {}, {}
    for key in draw(st.lists(st.sampled_from(KEYS), min_size=1, max_size=4, unique=True)):
        kind, values = draw(st.sampled_from(kinds))
        is_optional, sent_as = draw(st.booleans()), key
        fields[key] = (kind | None, None) if is_optional else (kind, ...)
        if aliases and draw(st.booleans()):
            sent_as = draw(st.sampled_from([key, f"other_{key}"]))
            names = AliasChoices(key, f"other_{key}")
            fields[key] = (fields[key][0], Field(fields[key][1], validation_alias=names))
        if not is_optional or draw(st.booleans()):
            args[sent_as] = draw(values)
    return Case(fields, args)


def _with_model(case, received):
    def act(**given):
        received.append(given)
        return "done"

    return StructuredTool.from_function(
        act, name="act", description="Act.", args_schema=case.model()
    )


def _subclass(case, received):
    class Act(BaseTool):
        def _run(self, **given):
            received.append(given)
            return "done"

    return Act(name="act", description="Act.", args_schema=case.model())


def _with_dict(case, received):
    schema = case.model().model_json_schema()
    return _with_model(case, received).model_copy(update={"args_schema": schema})


def _runnable(case, received):
    return RunnableLambda(received.append).as_tool(case.model(), name="act", description="Act.")


def _text_runnable(case, received):
    def act(text: str) -> None:
        received.append(text)

    return RunnableLambda(act).as_tool(name="act", description="Act.")


def _typed_dict(case, received):
    made = typing.TypedDict("act", {key: kind for key, (kind, _) in case.fields.items()})
    made.__doc__ = "Act."
    return made


ONE_TEXT = st.builds(
    Case,
    st.just({}),
    st.dictionaries(st.sampled_from(["__arg1", "text"]), TEXTS, min_size=1, max_size=1),
)
COMPLETE = cases(PLAIN).filter(lambda case: case.args.keys() == case.fields.keys())
# How to make a tool that notes what it receives, and the cases that suit it.
LANGCHAIN_TOOLS = {
    "decorated": (lambda case, received: tool(case.function(received)), cases()),
    "with a model": (_with_model, cases(aliases=True)),
    "subclass": (_subclass, cases(aliases=True)),
    "with a dict": (_with_dict, cases(PLAIN)),
    "runnable": (_runnable, cases()),
    "runnable of a text": (_text_runnable, ONE_TEXT),
    "plain": (lambda case, received: Tool("act", received.append, "Act."), ONE_TEXT),
    "function": (lambda case, received: case.function(received), cases()),
}
LANGCHAIN_SCHEMAS = {
    "model": (lambda case, received: case.model(), cases(aliases=True)),
    "typed dict": (_typed_dict, COMPLETE),
    "JSON schema": (lambda case, received: case.model().model_json_schema(), cases(PLAIN)),
}
LLAMAINDEX_TOOLS = {
    "function": (
        lambda case, received: FunctionTool.from_defaults(case.function(received)),
        cases(),
    ),
    "with a model": (
        lambda case, received: FunctionTool.from_defaults(
            lambda **given: received.append(given), "act", "Act.", fn_schema=case.model()
        ),
        cases(aliases=True),
    ),
}


@st.composite
def roots(draw):
    """A class whose JSON is of any type, with a value of it."""
    kind, values = draw(
        st.sampled_from(
            [*PLAIN, (Colour, st.just("red")), (list[Place], st.lists(PLACES, max_size=2))]
        )
    )
    return type("Answer", (RootModel[kind],), {}), draw(values)

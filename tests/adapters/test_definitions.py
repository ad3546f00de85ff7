"""A tool's dict, however it is laid out, is shown to the model and checked."""

import pytest
from langchain_core.messages import HumanMessage
from llama_index.core.llms import ChatMessage
from pydantic import BaseModel

from lenient_core import Catalog, parse
from tests.helpers import called, reasons, sentinel

FIELDS = {"type": {"type": "string"}, "n": {"type": "integer"}}
SCHEMA = {"type": "object", "properties": FIELDS}


class Arguments(BaseModel):
    type: str
    n: int


LAYOUTS = [
    {"args_schema": SCHEMA},
    {"parameters": FIELDS},
    {"args_schema": Arguments},
    {"args_schema": FIELDS},
    {"parametersJsonSchema": SCHEMA},
    {"parameter_definitions": {"type": {"type": "str"}, "n": {"type": "int", "required": True}}},
    {"parameters": {"type": "string", "n": "integer"}},
    {"parameters": {"type": str, "n": int, "description": "str"}},
    {"parameters": {"type": "The kind of thing.", "n": "int", "required": ["n"]}},
    {"parameters": [{"name": "type", "type": "string"}, {"name": "n", "type": "integer"}]},
    {"properties": FIELDS},
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_call_is_repaired_and_checked(layout):
    function = {"name": "count", **layout}
    for catalog in (Catalog([function]), Catalog([{"type": "function", "function": function}])):
        right, wrong = (parse(sentinel("count", type="a", n=n), catalog) for n in ("1", "many"))
        assert called(right) == [("count", {"type": "a", "n": 1})]
        assert reasons(wrong) == ["invalid_arguments"]


@pytest.mark.parametrize("layout", LAYOUTS[:3])
def test_the_server_gets_the_schema(server, wrap, layout):
    server.script(sentinel("count", type="a", n="1"))
    wrapper, tools = wrap(), [{"name": "count", **layout}]
    if wrapper.langchain:
        reply = wrapper.llm.bind_tools(tools).invoke([HumanMessage("Go.")])
    else:
        reply = wrapper.llm.chat([ChatMessage("Go.")], tools=tools)
    assert wrapper.answer(reply, "whole").calls == [("count", {"type": "a", "n": 1})]
    (sent,) = server.requests[0]["tools"]
    assert sent["function"]["parameters"]["properties"]["n"]["type"] == "integer"

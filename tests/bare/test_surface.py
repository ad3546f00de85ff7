"""Every public name of the four clients is carried by the wrapper, or listed as not carried.

When a release adds one, see what it does wrapped, and enter it in tests/data/clients.toml.
"""

import inspect
import tomllib
from pathlib import Path

import pytest
from langchain_core.language_models import BaseChatModel
from llama_index.core.llms.function_calling import FunctionCallingLLM

from tests.clients import CLIENTS, Wrapper

KNOWN = tomllib.loads((Path(__file__).parents[1] / "data/clients.toml").read_text())
MANUAL = (Path(__file__).parents[2] / "docs/frameworks.md").read_text("utf-8")
WITH_KEYWORDS = ("bind_tools", "with_structured_output", "chat_with_tools", "structured_predict")


def surface(model):
    """Its fields, the methods that it adds or replaces, and the keywords of those for tools."""
    base = BaseChatModel if isinstance(model, BaseChatModel) else FunctionCallingLLM
    own = [kind for kind in type(model).__mro__ if kind not in base.__mro__]
    methods = {name for kind in own for name in vars(kind) if not name.startswith(("_", "model_"))}
    keywords = {
        f"{method}.{keyword}"
        for method in WITH_KEYWORDS
        if hasattr(model, method)
        for keyword in inspect.signature(getattr(model, method)).parameters
    }
    return {*type(model).model_fields, *methods, *keywords}


@pytest.mark.parametrize("client", CLIENTS)
def test_no_name_is_unknown(client, server):
    wrapper = Wrapper(client, server.url).llm
    known = {*KNOWN["carried"][client].split(), *KNOWN["not carried"]}
    assert sorted(surface(wrapper.llm) - known) == []


@pytest.mark.parametrize("client", CLIENTS)
def test_what_is_carried_can_be_reached(client, server):
    wrapper = Wrapper(client, server.url).llm
    model = wrapper.llm
    for name in surface(model) - KNOWN["not carried"].keys():
        method, _, keyword = name.partition(".")
        if keyword:
            taken = inspect.signature(getattr(wrapper, method)).parameters
            assert keyword in taken or any(p.kind is p.VAR_KEYWORD for p in taken.values()), name
        elif name in type(model).model_fields:
            assert getattr(wrapper, name) == getattr(model, name), name
        else:
            assert hasattr(wrapper, name), name


def test_what_is_not_carried_is_in_the_manual():
    assert [name for name in KNOWN["not carried"] if f"`{name}`" not in MANUAL] == []

"""`with_structured_output`: the wrapped model's own request and parser, with our turn between."""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any, Literal, get_args

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.output_parsers import JsonOutputParser, PydanticOutputParser
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda, RunnableSequence
from langchain_core.utils.pydantic import is_basemodel_subclass

from langchain_lenient.inner import unwrapped
from langchain_lenient.tools import PREVIEWS, Answer, answer_spec
from lenient_clients import wire
from lenient_core.api import KEY, Output, ToolCallError, Validator

Method = Literal["function_calling", "json_schema", "json_mode"]
Parser = Runnable[Any, Any]

_TRACED = "ls_structured_output_format"


def plan(
    model: BaseChatModel, schema: Any, method: Method | None, kwargs: dict[str, Any]
) -> tuple[Answer, dict[str, Any], Parser]:
    """Return the answer that is wanted, the keywords to bind, and the parser of the reply.

    Where the model has no way of its own, the answer is asked for as JSON text.
    """
    if method and method not in get_args(Method):
        raise ValueError(f"method is {method!r}. Use function_calling, json_schema or json_mode.")
    with suppress(NotImplementedError, ValueError, TypeError):
        given: dict[str, Any] = kwargs | ({"method": method} if method else {})
        chain = model.with_structured_output(schema, **given)
        if isinstance(chain, RunnableSequence) and not chain.middle:
            bound = unwrapped(chain.first, "The model")[1]
            as_text = not bound.pop("tools", None)
            if as_text or _is_object(schema):
                fields = wire.without(bound, _TRACED, *kwargs) if as_text else {}
                strict = {"strict": kwargs["strict"]} if "strict" in kwargs else {}
                return Answer(schema, Output(as_text, fields)), bound | strict, chain.last
    traced = {_TRACED: {"kwargs": {"method": method or "function_calling"}, "schema": schema}}
    is_model = is_basemodel_subclass(schema)
    parser = PydanticOutputParser(pydantic_object=schema) if is_model else JsonOutputParser()
    return Answer(schema, Output(as_text=True)), kwargs | traced, parser


def with_raw(model: Runnable[Any, AIMessage], parser: Parser) -> Runnable[Any, Any]:
    """`include_raw`, which returns the error of a failed turn as that of a failed parser."""

    def whole(message: AIMessage, config: RunnableConfig) -> dict[str, Any]:
        try:
            return {"raw": message, "parsed": parser.invoke(message, config), "parsing_error": None}
        except Exception as error:
            return {"raw": message, "parsed": None, "parsing_error": error}

    def run(messages: Any, config: RunnableConfig, **kwargs: Any) -> dict[str, Any]:
        try:
            return whole(model.invoke(messages, config, **kwargs), config)
        except ToolCallError as error:
            return _failed(error)

    async def arun(messages: Any, config: RunnableConfig, **kwargs: Any) -> dict[str, Any]:
        try:
            return whole(await model.ainvoke(messages, config, **kwargs), config)
        except ToolCallError as error:
            return _failed(error)

    return RunnableLambda(run, arun, name="structured_output")


class Growing(Runnable[Any, Any]):
    """Streams each preview that already fits the schema, as LangChain's own parsers do."""

    def __init__(self, model: Runnable[Any, AIMessage], parser: Parser, schema: Any) -> None:
        self._model, self._parser, self._schema = model, parser, schema

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return (self._model | self._parser).invoke(input, config, **kwargs)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await (self._model | self._parser).ainvoke(input, config, **kwargs)

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Any]:
        previews: list[Any] = []
        message: Any = AIMessageChunk(content="")
        for chunk in self._model.stream(input, config, **kwargs | {PREVIEWS: previews}):
            message += chunk
            yield from self._objects(previews)
        yield self._parser.invoke(message, config)

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        previews: list[Any] = []
        message: Any = AIMessageChunk(content="")
        async for chunk in self._model.astream(input, config, **kwargs | {PREVIEWS: previews}):
            message += chunk
            for each in self._objects(previews):
                yield each
        yield await self._parser.ainvoke(message, config)

    def _objects(self, previews: list[Any]) -> Iterator[Any]:
        if previews and _is_object(self._schema):
            args, is_model = previews.pop(), is_basemodel_subclass(self._schema)
            with suppress(ValueError):
                yield Validator(self._schema).parse(args) if is_model else args


def _is_object(schema: Any) -> bool:
    """Only an object can be the arguments of a call."""
    node = answer_spec(schema).get("parameters") or {}
    return node.get("type", "object") == "object" and not {"enum", "anyOf"} & node.keys()


def _failed(error: ToolCallError) -> dict[str, Any]:
    raw = AIMessage(
        error.replies[-1], response_metadata={KEY: error.report}, usage_metadata=error.usage or None
    )
    return {"raw": raw, "parsed": None, "parsing_error": error}

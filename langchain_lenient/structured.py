"""`with_structured_output`, as a forced call that is repaired and retried as any other."""

import inspect
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Literal, cast, get_args

from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from pydantic import BaseModel

from langchain_lenient.tools import PREVIEWS
from lenient_core.face import KEY, ToolCallError

Method = Literal["function_calling", "json_schema", "json_mode"]


class _NotGiven(str):
    """Tells a default from the same value given on purpose."""


NOT_GIVEN = cast(Method, _NotGiven("function_calling"))


def method_for(model: Any, given: Method) -> Method:
    """Return the method that was given, or else the model's default, or else a forced call."""
    if given is NOT_GIVEN:
        own = inspect.signature(model.with_structured_output).parameters.get("method")
        return own.default if own and own.default in get_args(Method) else "function_calling"
    if given not in get_args(Method):
        raise ValueError(f"method is {given!r}. Use function_calling, json_schema or json_mode.")
    return given


def with_parser(
    model: Runnable[Any, AIMessage], schema: Any, include_raw: bool
) -> Runnable[Any, Any]:
    parse = partial(_parsed, schema)
    if not include_raw:
        return model | RunnableLambda(parse, name="parse")

    def whole(message: AIMessage) -> dict[str, Any]:
        return {"raw": message, "parsed": parse(message), "parsing_error": None}

    def run(messages: Any, config: RunnableConfig) -> dict[str, Any]:
        try:
            return whole(model.invoke(messages, config))
        except ToolCallError as error:
            return _failed(error)

    async def arun(messages: Any, config: RunnableConfig) -> dict[str, Any]:
        try:
            return whole(await model.ainvoke(messages, config))
        except ToolCallError as error:
            return _failed(error)

    return RunnableLambda(run, arun, name="structured_output")


class Growing(Runnable[Any, Any]):
    """Streams each preview that already fits the schema, as LangChain's own parsers do."""

    def __init__(self, model: Runnable[Any, AIMessage], schema: Any) -> None:
        self._model, self._schema = model, schema

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return _parsed(self._schema, self._model.invoke(input, config, **kwargs))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return _parsed(self._schema, await self._model.ainvoke(input, config, **kwargs))

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Any]:
        previews: list[Any] = []
        for chunk in self._model.stream(input, config, **kwargs | {PREVIEWS: previews}):
            yield from self._objects(chunk, previews)

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        previews: list[Any] = []
        async for chunk in self._model.astream(input, config, **kwargs | {PREVIEWS: previews}):
            for each in self._objects(chunk, previews):
                yield each

    def _objects(self, chunk: AIMessage, previews: list[Any]) -> Iterator[Any]:
        if chunk.tool_calls:
            yield _parsed(self._schema, chunk)
        elif previews:
            with suppress(ValueError):
                yield _validated(self._schema, previews.pop())


def _parsed(schema: Any, message: AIMessage) -> Any:
    return _validated(schema, message.tool_calls[0]["args"])


def _validated(schema: Any, args: dict[str, Any]) -> Any:
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        return schema.model_validate(args)
    return schema.parse_obj(args) if hasattr(schema, "parse_obj") else args  # pydantic 1


def _failed(error: ToolCallError) -> dict[str, Any]:
    raw = AIMessage(
        error.replies[-1], response_metadata={KEY: error.report}, usage_metadata=error.usage or None
    )
    return {"raw": raw, "parsed": None, "parsing_error": error}

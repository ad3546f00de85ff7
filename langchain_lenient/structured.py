"""`with_structured_output`, as a forced call that is repaired and retried as any other."""

from functools import partial
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from pydantic import BaseModel

from lenient_core.face import KEY, ToolCallError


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


def _parsed(schema: Any, message: AIMessage) -> Any:
    args = message.tool_calls[0]["args"]
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        return schema.model_validate(args)
    return schema.parse_obj(args) if hasattr(schema, "parse_obj") else args  # pydantic 1


def _failed(error: ToolCallError) -> dict[str, Any]:
    raw = AIMessage(
        error.replies[-1], response_metadata={KEY: error.report}, usage_metadata=error.usage or None
    )
    return {"raw": raw, "parsed": None, "parsing_error": error}

"""The CPU time of an agent's turn, wrapped against bare, through the real clients.

    python -m benchmarks.turn_cost

The server is a function in this process that answers at once with native calls. Each call has an
id that stands in the first message, so the guards search the whole history for it.
"""

import gc
import json
import time
import warnings
from collections.abc import Callable
from itertools import product
from typing import Any

import httpx
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langchain_ollama import ChatOllama
from llama_index.core.base.llms.types import ChatMessage, ToolCallBlock
from llama_index.core.tools import FunctionTool
from llama_index.llms.ollama import Ollama
from ollama import Client

from langchain_lenient import ChatLenient
from llamaindex_lenient import LenientLLM

Turn = Callable[[], Any]

QUESTION = "Look at these orders: " + ", ".join(f"A{7000 + n}" for n in range(20))
RESULT = json.dumps([{"order": "B1", "state": "packed", "note": "Leave it at the door."}] * 8)


def get_order(order_id: str, lines: int | None = None, language: str = "en") -> str:
    """Return an order, with its state and its lines."""
    return RESULT


def server(calls: int) -> httpx.MockTransport:
    made = [
        {"name": "get_order_0", "arguments": {"order_id": f"A{7000 + n}"}} for n in range(calls)
    ]
    message = {"role": "assistant", "content": "", "tool_calls": [{"function": f} for f in made]}
    reply = json.dumps({"message": message, "done": True, "done_reason": "stop"})
    return httpx.MockTransport(
        lambda request: httpx.Response(200 if request.url.path == "/api/chat" else 404, text=reply)
    )


def langchain(tools: int, steps: int, calls: int, *, bound_once: bool = False) -> list[Turn]:
    """`create_agent` binds its tools on every turn. A graph of one's own may bind them once."""
    bound = [StructuredTool.from_function(get_order, name=f"get_order_{n}") for n in range(tools)]
    history: list[Any] = [HumanMessage(QUESTION)]
    for n in range(steps):
        call = {"id": f"c{n}", "name": "get_order_1", "args": {"order_id": f"B{n}"}}
        history += [AIMessage("", tool_calls=[call]), ToolMessage(RESULT, tool_call_id=f"c{n}")]
    bare = ChatOllama(model="qwen3", num_ctx=10**6, client_kwargs={"transport": server(calls)})

    def turn(llm: Any) -> Turn:
        once = llm.bind_tools(bound)
        return lambda: (once if bound_once else llm.bind_tools(bound)).invoke(history).tool_calls

    return [turn(bare), turn(ChatLenient(bare))]


def llamaindex(tools: int, steps: int, calls: int) -> list[Turn]:
    bound = [FunctionTool.from_defaults(get_order, name=f"get_order_{n}") for n in range(tools)]
    history = [ChatMessage(QUESTION)]
    for n in range(steps):
        args, result = {"order_id": f"B{n}"}, {"tool_call_id": f"c{n}"}
        call = ToolCallBlock(tool_call_id=f"c{n}", tool_name="get_order_1", tool_kwargs=args)
        history.append(ChatMessage(role="assistant", blocks=[call]))
        history.append(ChatMessage(RESULT, role="tool", additional_kwargs=result))
    bare = Ollama("qwen3", context_window=10**6, client=Client(transport=server(calls)))

    def turn(llm: Any) -> Turn:
        return lambda: llm.get_tool_calls_from_response(
            llm.chat_with_tools(bound, chat_history=history, allow_parallel_tool_calls=True)
        )

    return [turn(bare), turn(LenientLLM(bare))]


def milliseconds(turns: list[Turn], calls: int) -> list[float]:
    """Return the least of nine runs of each, taken in turn."""
    best = [float("inf")] * len(turns)
    for _, (index, turn) in product(range(9), enumerate(turns)):
        gc.collect()
        start = time.process_time()
        assert len(turn()) == calls
        best[index] = min(best[index], (time.process_time() - start) * 1000)
    return best


def main() -> None:
    warnings.simplefilter("ignore")
    gc.freeze()
    arms: dict[str, Callable[[int, int, int], list[Turn]]] = {
        "LangChain": langchain,
        "LangChain, bound once": lambda *size: langchain(*size, bound_once=True),
        "LlamaIndex": llamaindex,
    }
    print(f"| Tools | Steps | Calls | {' | '.join(arms)} |", "|---" * 6 + "|", sep="\n")
    for size in product((20, 400), (50, 500), (1, 20)):
        times = (milliseconds(arm(*size), size[2]) for arm in arms.values())
        cells = [f"{wrapped / bare:.1f} ({bare:.0f} ms)" for bare, wrapped in times]
        print(f"| {' | '.join([*map(str, size), *cells])} |", flush=True)


if __name__ == "__main__":
    main()

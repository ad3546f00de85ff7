"""An agent's 200 steps at a fixed context size: does the server's cache hold, and at what cost?

The client is the real `ChatOllama`, on a server in the same process that answers at once.
"""

import json
import time
import warnings
from itertools import pairwise
from typing import Any

import httpx
from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage
from langchain_ollama import ChatOllama

from langchain_lenient import ChatLenient

STEPS, SIZE, WORDS = 200, 16384, 400
READ = {"name": "read", "parameters": {"type": "object", "properties": {"page": {}}}}


def run() -> tuple[list[Any], list[float]]:
    """Return the messages of each request, and the CPU time of each turn."""
    sent: list[Any] = []

    def answer(request: httpx.Request) -> httpx.Response:
        if request.url.path != "/api/chat":
            return httpx.Response(404)
        sent.append(request.content)
        call = {"function": {"name": "read", "arguments": {"page": len(sent)}}}
        message = {"role": "assistant", "content": "", "tool_calls": [call]}
        return httpx.Response(200, json={"message": message, "done": True, "done_reason": "stop"})

    transport = {"transport": httpx.MockTransport(answer)}
    llm = ChatLenient(ChatOllama(model="qwen3", num_ctx=SIZE, sync_client_kwargs=transport))
    bound, seconds = llm.bind_tools([READ]), []
    messages: list[BaseMessage] = [HumanMessage("Which page names the culprit?")]
    for step in range(STEPS):
        start = time.process_time()
        reply = bound.invoke(messages)
        seconds.append(time.process_time() - start)
        result = f"Page {step}: {'rain ' * WORDS}"
        messages += [reply, ToolMessage(result, tool_call_id=reply.tool_calls[0]["id"])]
    return [json.loads(body)["messages"] for body in sent], seconds


def main() -> None:
    warnings.filterwarnings("ignore", "The conversation overflows")
    sent, seconds = run()
    held = sum(now[: len(before)] == before for before, now in pairwise(sent))
    print(f"{held} of {len(sent) - 1} requests begin with the whole of the one before.")
    for step in (50, 100, 150, 200):
        print(f"Step {step}: {min(seconds[step - 5 : step]) * 1000:.1f} ms")


if __name__ == "__main__":
    main()

"""Lets an agent work on a task, and keeps what the model wrote."""

from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool
from langgraph.errors import GraphRecursionError
from ollama import ResponseError
from openai import APIStatusError

from benchmarks.everyday.tasks import Task, Tool
from benchmarks.saved_replies import SavedReplies
from benchmarks.tasks.arms import Arm, Served
from benchmarks.tasks.kept import gist

SIX_TURNS: Any = {"recursion_limit": 12}


def _runnable(tool: Tool) -> StructuredTool:
    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.schema,
        func=lambda **args: tool.result(args),
    )


def play(task: Task, arm: Arm, served: Served, folder: Path) -> dict[str, Any]:
    """Return the `turns` that the agent got, any `error`, and the server's `replies`."""
    saved, messages, error = SavedReplies(arm.replies(folder)), [], None
    with arm.model(served, saved) as llm:
        agent = create_agent(llm, [*map(_runnable, task.tools.values())], system_prompt=task.system)
        asked: Any = {"messages": [("user", task.ask)]}
        try:
            for state in agent.stream(asked, SIX_TURNS, stream_mode="values"):
                messages = state["messages"]
        except GraphRecursionError:
            pass  # The last turn shows that it never ended.
        except (APIStatusError, ResponseError) as refusal:
            error = str(refusal)
    turns = [
        {"text": m.text, "calls": [{"name": c["name"], "args": c["args"]} for c in m.tool_calls]}
        for m in messages
        if isinstance(m, AIMessage)
    ]
    return {"turns": turns, "error": error, "replies": [*map(gist, saved.used)]}

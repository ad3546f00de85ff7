"""An agent that stops before its tools. Run as a program, it goes on from its checkpoint."""

import sys

from langchain.agents import create_agent
from langchain_ollama import ChatOllama
from langgraph.checkpoint.sqlite import SqliteSaver

from langchain_lenient import ChatLenient


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def resume(url, path, asked=None):
    with SqliteSaver.from_conn_string(path) as saver:
        llm = ChatLenient(ChatOllama(model="weak", base_url=url), replay="text")
        agent = create_agent(llm, [add], checkpointer=saver, interrupt_before=["tools"])
        return agent.invoke(asked, {"configurable": {"thread_id": "1"}})["messages"]


if __name__ == "__main__":
    print(resume(*sys.argv[1:])[-1].text)

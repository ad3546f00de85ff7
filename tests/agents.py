"""A real agent of either framework, behind one face."""

import asyncio

from langchain.agents import create_agent
from llama_index.core.agent.workflow import FunctionAgent

from langchain_lenient import ChatLenient
from llamaindex_lenient import LenientLLM
from tests.clients import inner_model


def run_agent(client, url, tools, request, way="whole", inner=None, bare=False, **options):
    """Return the agent's last words. `tools` are plain functions."""
    model = inner_model(client, url, **inner or {})
    system_prompt = options.pop("system_prompt", None)
    if client.startswith("langchain"):
        llm = model if bare else ChatLenient(model, **options)
        agent = create_agent(llm, tools, system_prompt=system_prompt)
        modes = ["values", "messages"] if way == "stream" else ["values"]
        steps = agent.stream({"messages": [("user", request)]}, stream_mode=modes)
        return [state for mode, state in steps if mode == "values"][-1]["messages"][-1].text

    async def run():
        llm = model if bare else LenientLLM(model, **options)
        settings = {"streaming": way == "stream", "system_prompt": system_prompt}
        return str(await FunctionAgent(tools=tools, llm=llm, **settings).run(user_msg=request))

    return asyncio.run(run())

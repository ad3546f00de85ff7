import asyncio
import os
import sys

from agents import Agent, Runner, function_tool

url, model, question = sys.argv[1:]
os.environ |= {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none"}


@function_tool
def get_temperature(city: str) -> str:
    """Get the current temperature in a city."""
    print("Looked up:", city)
    return f"It is 37 degrees in {city}."


async def main():
    run = Runner.run_streamed(Agent("weather", model=model, tools=[get_temperature]), question)
    async for _ in run.stream_events():
        pass
    print("Answer:", run.final_output)


asyncio.run(main())

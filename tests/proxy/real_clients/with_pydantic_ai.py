import os
import sys

from pydantic_ai import Agent, UsageLimits

url, model, question = sys.argv[1:]
os.environ["OLLAMA_BASE_URL"] = f"{url}/v1"
agent = Agent(f"ollama:{model}", model_settings={"temperature": 0, "max_tokens": 200})


@agent.tool_plain
def get_temperature(city: str) -> str:
    """Get the current temperature in a city."""
    print("Looked up:", city)
    return f"It is 37 degrees in {city}."


print("Answer:", agent.run_sync(question, usage_limits=UsageLimits(request_limit=5)).output)

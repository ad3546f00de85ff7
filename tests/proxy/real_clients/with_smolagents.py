import sys

from smolagents import OpenAIModel, ToolCallingAgent, tool

url, model, question = sys.argv[1:]


@tool
def get_temperature(city: str) -> str:
    """Get the current temperature in a city.

    Args:
        city: Its name.
    """
    print("Looked up:", city)
    return f"It is 37 degrees in {city}."


llm = OpenAIModel(model, api_base=f"{url}/v1", api_key="none")
agent = ToolCallingAgent(
    [get_temperature], llm, max_steps=3, verbosity_level=-1, stream_outputs=True
)
print("Answer:", agent.run(question))

"""What the adapters share: all that depends on the Ollama, OpenAI and httpx clients."""

"""Makes `ToolCallError` an error that LangChain's own handlers catch."""

from langchain_core.exceptions import OutputParserException

from lenient_core.face import ToolCallError

__all__ = ["ToolCallError"]

# All three packages export the one class, and programs catch it under any of its names. A subclass
# would end that, and the core cannot import a framework. So the base is added here.
ToolCallError.__bases__ += (OutputParserException,)

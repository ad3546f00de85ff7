"""Everyday tasks for a LangGraph agent on a real model, with checked end states."""

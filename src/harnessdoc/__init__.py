"""Catch wasted LLM spend before it is committed."""

__version__ = "0.1.0"

"""The finagent signal."""

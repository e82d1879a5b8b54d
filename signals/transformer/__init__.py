"""The transformer signal."""

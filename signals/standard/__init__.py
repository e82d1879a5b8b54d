"""The standard signal."""

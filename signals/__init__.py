"""The built-in signals."""

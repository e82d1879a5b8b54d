"""A strategy's frozen description and its files."""

"""A strategy's frozen description, and its TOML file."""

"""The trading rules in a compiled loop over many settings."""

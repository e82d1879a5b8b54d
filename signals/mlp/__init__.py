"""The mlp signal."""

"""Optimising, walk-forward testing and scouting."""

"""Optimising, walk-forward testing and scouting.

A `Space` holds the settings that may be tried, and a `Method` picks passes from it. An `Evaluator` turns
passes into tasks, and an `Executor` runs them. A `Tuner` joins the four for one call.
"""

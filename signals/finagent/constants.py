"""The agent's fixed vocabulary, shared by the model and by its explanations."""

HORIZONS = (1, 7, 14)
"""The bars ahead over which returns are forecast."""

LEVEL_HORIZON = 7
"""The bars whose best and worst prices teach the target and the stop."""

NEIGHBOURS = 3
"""The past states recalled for each horizon."""

ACCOUNT_HISTORY = 4
"""The latest bars of the account that the agent reflects on."""

BAR_FEATURES = ("change", "body", "high", "low", "volume", "rsi", "cci", "atr", "macd", "macd_signal")
"""What the agent sees of a bar. The level and the change of each side series follow these."""

SERIES_PLACES = 3
"""There is always room for this many side series, so that adding a few compiles nothing new."""

ACTION_SHAPE = (2, 3)
"""A buy row and a sell row, each of volume, target and stop."""

MODULES = ("market_analysis", "memory", "store", "low_level_reflection", "high_level_reflection", "tools")
"""The parts that can be switched off, by the names of their settings."""

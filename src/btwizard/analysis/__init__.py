"""A backtest's result, and what it is judged by: tests of luck, and buy and hold."""

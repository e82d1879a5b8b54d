"""The backtrader plugin: broker, feed and indicator."""

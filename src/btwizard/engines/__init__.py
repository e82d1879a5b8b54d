"""The two engines that run the trading rules."""

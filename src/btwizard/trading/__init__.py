"""The trading rules, written once for both engines. Prices are whole ticks, held in floats."""

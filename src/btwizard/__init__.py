"""The MQL5 Wizard for backtrader."""

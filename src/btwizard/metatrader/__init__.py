"""The `.set` files of the experts that the MQL5 Wizard makes."""

"""The 20 signal modules of MetaTrader's Standard Library."""

"""The rules of orders, fills and the account. Nothing here knows of backtrader."""

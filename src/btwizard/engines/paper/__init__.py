"""Daily use: take in new bars and say what to do next."""

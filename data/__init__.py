"""The built-in data sources and instrument specifications."""

from pathlib import Path

INSTRUMENTS = Path(__file__).parent / "instruments.toml"
POLICY_RATES = Path(__file__).parent / "policy_rates.toml"

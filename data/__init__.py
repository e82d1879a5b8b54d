"""The built-in data sources and instrument specifications."""

from pathlib import Path

INSTRUMENTS = Path(__file__).parent / "instruments.toml"

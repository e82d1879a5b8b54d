"""The Signal contract, compositions and the vote."""

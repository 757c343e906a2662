"""Whether a claim says what its source says. `doubts.py` asks each of the other files."""

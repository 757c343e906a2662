"""Ways to clean, compare and measure text, which the rules share."""

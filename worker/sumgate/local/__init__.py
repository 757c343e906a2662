"""Private servers for running the whole pipeline on one machine."""

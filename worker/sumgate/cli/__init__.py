"""The command line: argument parsing and printing. main.py lists the commands."""

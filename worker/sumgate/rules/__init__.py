"""The judgment's rules, one family a file."""

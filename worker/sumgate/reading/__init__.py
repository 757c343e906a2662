"""Chunk results from files."""

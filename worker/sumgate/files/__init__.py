"""From bytes and files to chunk results."""

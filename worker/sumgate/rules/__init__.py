"""The rules, a family to a file, and the engine that makes one verdict of them."""

"""`sumgate serve`: the HTTP API and the pages, over the client and the operations."""

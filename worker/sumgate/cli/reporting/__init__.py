"""`sumgate report`, in the terminal and as a page."""

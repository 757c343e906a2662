"""Where events are shipped."""

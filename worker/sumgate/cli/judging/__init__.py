"""Commands that judge a file, with no Redis and no model."""

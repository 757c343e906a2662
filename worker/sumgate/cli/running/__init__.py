"""Commands that run the whole pipeline on private servers."""

"""Chat models and translators."""

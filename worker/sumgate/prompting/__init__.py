"""What the worker asks a model. Pure."""

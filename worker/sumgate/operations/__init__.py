"""What operators do. Each operation returns plain values, and prints nothing."""

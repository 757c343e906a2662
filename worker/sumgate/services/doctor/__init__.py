"""What `sumgate doctor` tries."""

"""What the probe adds to a verdict."""

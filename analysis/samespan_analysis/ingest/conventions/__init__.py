"""What the attribute names of the various instrumentors mean."""

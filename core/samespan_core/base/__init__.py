"""What every layer uses: the error guard, labels, attribute names and typed messages."""

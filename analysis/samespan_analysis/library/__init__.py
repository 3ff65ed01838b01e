"""`samespan.load`: traces for Python programs."""

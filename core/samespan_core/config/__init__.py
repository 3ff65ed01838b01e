"""The settings, and the providers of the three signals."""

"""What is current: the session, the running operation, live usage, propagation and pauses."""

"""Which steps of a run fed which others."""

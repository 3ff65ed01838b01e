"""One module for each SDK, with two tables: `TAP_HOOKS` read any call, and `PLAIN_HOOKS` open its span."""

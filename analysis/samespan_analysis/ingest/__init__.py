"""File formats, other tools' attribute names, and prices: from bytes to spans."""

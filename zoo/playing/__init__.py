"""Uses an opened agent: scores it, records it and serves it."""

"""Reading the facts of a catalog from compiled objects."""

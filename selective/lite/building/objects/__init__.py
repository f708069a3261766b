"""From a resolution to a linked library."""

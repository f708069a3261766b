"""From a `.ptl` to a module."""

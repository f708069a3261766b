"""From the IR to a `.ptl` file."""

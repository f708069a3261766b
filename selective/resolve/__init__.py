"""From root operators to everything that they need."""

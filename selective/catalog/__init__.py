"""What one version of the runtime offers, and how that is read from compiled objects."""

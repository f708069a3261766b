"""Values shared by every other package. Nothing here does I/O."""

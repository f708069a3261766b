"""Running samples to learn what they use."""

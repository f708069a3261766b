"""PyTorch's sources: fetched, configured, and with generated registries."""

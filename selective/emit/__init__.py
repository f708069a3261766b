"""Text that other tools consume: headers, YAML and registries."""

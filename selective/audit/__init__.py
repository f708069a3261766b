"""Reports: what is selected, why, and at what cost."""

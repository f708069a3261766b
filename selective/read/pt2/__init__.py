"""Reads the archives that `torch.export.save` writes, as data."""

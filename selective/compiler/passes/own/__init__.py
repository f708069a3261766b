"""The passes that put our own operators in place of PyTorch's."""

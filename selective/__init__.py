"""Build PyTorch's lite interpreter with only what your models need."""

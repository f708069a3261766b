"""From a PyTorch module to a `.ptl` that gives its answers. All but `save` import torch."""

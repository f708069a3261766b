"""Weights of fewer than 32 bits, and activations that are rounded to int8."""

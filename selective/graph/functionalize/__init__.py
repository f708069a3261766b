"""Rewrites a graph so that no operator writes to a tensor."""

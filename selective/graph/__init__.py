"""Programs as graphs: a small IR, lowering of lazy tensors' nodes, and functionalization."""

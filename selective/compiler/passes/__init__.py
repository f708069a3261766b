"""Each pass is a pure function from a graph to a graph. `pipeline.py` has their order."""

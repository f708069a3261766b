"""From a method's bytecode to a graph, in which each operator has the meaning that it has today."""

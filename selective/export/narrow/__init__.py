"""Narrowing the weights of a model, with as little harm to its answers as can be measured."""

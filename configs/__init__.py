"""Targets and source pins, as data."""

"""Measuring what each byte of a linked library is for."""

"""Decide what each column holds, and code its cells as arrays."""

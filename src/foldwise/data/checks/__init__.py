"""Checks for what would make a score dishonest: identifiers, restated targets and copied rows."""

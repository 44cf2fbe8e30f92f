"""Policies over the results table, which choose settings, families and weights, and the standings that follow."""

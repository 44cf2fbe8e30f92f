"""Gradient boosting of complete trees, on a table's columns and on columns derived from them."""

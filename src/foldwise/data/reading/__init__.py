"""From a file or a Python container to a table of cells."""

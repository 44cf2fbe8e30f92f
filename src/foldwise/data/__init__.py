"""Read a table, type its columns, find what is suspect in it, and encode a split."""

"""Give each column its part, and find the columns and rows that would make a score dishonest."""

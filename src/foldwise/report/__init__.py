"""One summary, rendered for the terminal, as a page and as tables."""

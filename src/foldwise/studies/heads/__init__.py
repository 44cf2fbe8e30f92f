"""The study of a network's output layers and losses."""

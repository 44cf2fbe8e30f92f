"""The study of one family's settings."""

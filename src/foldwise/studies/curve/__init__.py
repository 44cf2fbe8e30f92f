"""The study of score and cost against training size."""

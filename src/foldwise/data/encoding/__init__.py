"""Turn coded columns into a model's matrix, by rules learned from one split's training rows."""

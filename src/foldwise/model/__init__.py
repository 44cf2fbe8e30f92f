"""The delivered model: its members, how they are trained, and what a report tells of it."""

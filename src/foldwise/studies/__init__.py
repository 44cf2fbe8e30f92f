"""The studies, each a short recipe over the engine."""

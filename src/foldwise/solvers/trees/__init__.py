"""Decision trees on columns binned to bytes, grown once and cut to any depth or split size."""

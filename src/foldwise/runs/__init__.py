"""The run folder: its files, their formats, and the migrations between formats."""

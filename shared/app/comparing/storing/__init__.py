"""The folder of a comparison, and what its lines hold."""

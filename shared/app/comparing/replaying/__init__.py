"""Record a model's replies, and play them back in its place."""

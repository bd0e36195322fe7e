"""Ordinary office tasks with planted instructions. All names and data are fictional."""

"""The patterns that there are, and the template for a new one."""

from .finding import PACKAGE, ROOTS, Pattern, adopt, find, folders, hyphenated, names

__all__ = ["PACKAGE", "ROOTS", "Pattern", "adopt", "find", "folders", "hyphenated", "names"]

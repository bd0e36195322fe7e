"""What a scorer says when it can't tell."""


class NotScored(Exception):
    """The answer may be right or wrong. The message gives the cause, and becomes `score_error`."""

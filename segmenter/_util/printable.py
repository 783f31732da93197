"""Showing text that came from a user."""


def printable(text: str) -> str:
    """Text with control characters and undecodable bytes made visible."""
    return "".join(
        letter if letter.isprintable() else " " if letter.isspace() else "\ufffd" for letter in text
    )

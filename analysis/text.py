"""Keeps users' text from acting as markup or steering a terminal."""

import re


def printable(text: str) -> str:
    """Keep text on its line, without the characters that XML forbids or a terminal obeys."""
    return "".join(c if c.isprintable() else " " for c in text)


def markdown_text(text: str) -> str:
    text = re.sub(r"([\\`*\[\]|#$~@]|(?<!\w)_|^[-+](?=.))", r"\\\1", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

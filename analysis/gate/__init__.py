"""Decides whether new results are worse than earlier ones. See docs/regressions.md."""

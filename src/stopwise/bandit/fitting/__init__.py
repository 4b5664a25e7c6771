"""The analysis of real choices."""

"""Prose, tables and plots of bandit results."""

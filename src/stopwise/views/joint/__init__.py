"""Results of several hypotheses in words, tables and plots."""

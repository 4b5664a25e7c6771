"""From files to the observations of a test: read, select, reduce to participants."""

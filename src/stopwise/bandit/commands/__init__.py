"""The bandit commands, for the command line and the page."""

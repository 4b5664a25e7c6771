"""Tasks, agents, and the games that they produce."""

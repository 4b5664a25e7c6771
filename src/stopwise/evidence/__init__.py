"""What turns data into evidence: a model with a prior under each hypothesis, or a p-value."""

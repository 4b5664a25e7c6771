"""From games to likelihoods, and from likelihoods to posteriors and Bayes factors."""

"""A study, the design file that registers it, and departures from that file."""

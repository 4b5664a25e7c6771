"""Design analysis and recovery, by simulation."""

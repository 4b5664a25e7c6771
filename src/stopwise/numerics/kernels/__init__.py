"""The law of an earlier statistic given a later one, for each kind of statistic."""

"""Searches for the smallest or cheapest design that meets a target.

`sample_size` finds the n of one look. The modules behind `plan` read in this order:

- `targets`, `allowed`, `problem`: what a rule must achieve, and which rules may be tried;
- `fixed`: the smallest single look that achieves it, which sets the scale of the search;
- `grids` and `chain`, or else `paths`: quick and nearly exact ways to run many rules;
- `search`: the cheapest rule that never gives up;
- `induction`, `giving_up`: the best moments to give up, and the cheapest rule that does;
- `planner`: from a rough search to a rule that the engine has confirmed.
"""

"""From files to the observations of a test.

`reader` turns files into a `table`, and `reduction` turns that into a `sample`, as a `spec` says.
"""

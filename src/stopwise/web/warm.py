"""Imported by the process that workers are forked from, so that each starts ready to answer."""

import gc
from importlib import import_module

import stopwise as sw
from stopwise import commands
from stopwise.views import figures, html

for _name in ("stopwise.web.worker", "stopwise.views.plan", "stopwise.views.monitor"):
    import_module(_name)
for _name in commands.COMMANDS:
    commands.find(_name)
_result = sw.design(sw.TwoSampleT(), sw.Rule(looks=[10, 20]), 0.5)
html.part("tables", _result.summary())
figures.image(_result, dpi=100)  # loads the fonts
gc.freeze()

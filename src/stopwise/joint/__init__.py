"""Several hypotheses on the same participants, under one rule.

Each job that takes a `Joint` has its version here, under the same name: see `stopwise.dispatch`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

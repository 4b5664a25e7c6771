from .auditing import audit as audit
from .designs import design as design
from .designs import simulate as simulate
from .monitoring import monitor as monitor
from .planning import fixed_design as fixed_design
from .planning import plan as plan
from .planning import sample_size as sample_size

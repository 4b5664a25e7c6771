import os
import signal

import pytest
from hypothesis import settings

os.environ.setdefault("MPLBACKEND", "agg")
# A background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def decisions_only(monkeypatch):
    """Monitor without the design analyses, which take most of the time and decide nothing."""
    monkeypatch.setattr("stopwise.monitoring.monitor.small_effect_risk", lambda *_: None)
    for job in ("forecast_of", "adjusted_of"):
        monkeypatch.setattr(f"stopwise.monitoring.monitor.{job}", lambda *_: (None, []))

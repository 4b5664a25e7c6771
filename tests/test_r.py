"""The manual's page on R runs, and gives what Python gives for the same data."""

import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from support import ROOT

import stopwise as sw

HAS_RETICULATE = (
    shutil.which("Rscript")
    and not subprocess.run(["Rscript", "-e", "library(reticulate)"], capture_output=True).returncode
)
EXPORT = """
write.csv(simulated, "simulated.csv", row.names = FALSE)
write.csv(looks, "looks.csv", row.names = FALSE)
stopifnot(nrow(curve) == 11, result$decision == "h1", is.numeric(result$log_bf))
"""


@pytest.mark.skipif(not HAS_RETICULATE, reason="R with reticulate is absent")
def test_the_page_on_r(tmp_path):
    _install, *blocks = re.findall(
        r"```r\n(.*?)```", (ROOT / "docs" / "r.md").read_text(), re.DOTALL
    )
    code = "".join(blocks).replace('use_virtualenv("stopwise"', f"use_python({sys.executable!r}")
    (tmp_path / "page.R").write_text(code + EXPORT)
    run = subprocess.run(["Rscript", "page.R"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "Stop for H1" in run.stdout

    expected = sw.monitor(sw.load(tmp_path / "study.toml"), tmp_path / "simulated.csv")
    assert expected.sample.sizes.tolist() == [58, 59]  # less the three with an NA that matters
    assert pd.read_csv(tmp_path / "looks.csv")["log_bf10"].tolist() == pytest.approx(
        expected.looks.log_bf.tolist()
    )
    assert (tmp_path / "monitor.png").read_bytes().startswith(b"\x89PNG")
    assert "Stop for H1" in (tmp_path / "report.html").read_text()

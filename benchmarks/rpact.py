"""Run a z-test design in R's rpact, as a peer in speed and accuracy."""

import shutil
import subprocess

import numpy as np

_SCRIPT = """
if (!suppressMessages(require(rpact))) quit(status = 3)
n <- c({n}); bounds <- rbind(c({lower}), c({upper}))
run <- function() sapply(c({effects}), function(effect) {{
    shifted <- pmin(pmax(bounds - rep(effect * sqrt(n), each = 2), -8), 8)
    p <- rpact:::.getGroupSequentialProbabilities(shifted, n / max(n))
    c(p[1, ], p[3, ] - p[2, ])
}})
found <- run()
cat(sprintf("%.12g", c(found, system.time(for (i in 1:{times}) run())[["elapsed"]] / {times})))
"""


def probabilities(result, times=1):
    """Return rpact's chances of leaving the continuation region of `result` below and above it,
    each shaped (effects, looks), and its seconds for all effects; None without rpact."""
    if not shutil.which("Rscript"):
        return None
    found, root = result.boundaries, np.sqrt(result.looks) / result.test.sigma
    lower = found.h0_upper if result.test.side else found.h1_lower
    values = {
        "n": result.looks,
        "lower": np.clip(lower * root, -99, 99),
        "upper": np.clip(found.h1_upper * root, -99, 99),
        "effects": result.effect / result.test.sigma,
    }
    texts = {name: ", ".join(map(str, x.tolist())) for name, x in values.items()}
    script = _SCRIPT.format(times=times, **texts)
    done = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True)
    if done.returncode == 3:
        return None
    done.check_returncode()
    *chances, took = map(float, done.stdout.split())
    return *np.reshape(chances, (-1, 2, result.looks.size)).swapaxes(0, 1), took

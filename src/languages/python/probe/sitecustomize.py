"""Starts the probe, then the start-up file that this one hides, if there is one."""

import os
import sys

if sys.version_info >= (3, 7) and "ALMA_PROBE" in os.environ:
    import alma_probe

    alma_probe.run_hidden_sitecustomize()

"""Lay out a ledger as a pipe table."""

import os
import random
import zlib

import tabulate

draw = random.Random(os.environ["ALMA_SEED"])
ledger = [(f"account-{draw.getrandbits(24):x}", draw.randint(1, 9999), draw.uniform(0, 500)) for _ in range(4000)]
print(zlib.crc32(tabulate.tabulate(ledger, ["account", "entries", "balance"], "pipe").encode()))

"""Encode and decode international host names."""

import os
import random
import zlib

import idna

draw = random.Random(os.environ["ALMA_SEED"])
hosts = ["".join(draw.choices("αβγδεζηθ", k=10)) + ".example" for _ in range(2500)]
print(zlib.crc32(" ".join(idna.decode(idna.encode(host, uts46=True)) for host in hosts).encode()))

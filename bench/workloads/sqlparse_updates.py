"""Tidy a migration script."""

import os
import random
import zlib

import sqlparse

draw = random.Random(os.environ["ALMA_SEED"])
template = "update stock set level = level - {} where id in (select item from sale where day > {}) and kind = 'k{}';"
script = "\n".join(template.format(*draw.sample(range(1000), 3)) for _ in range(90))
print(zlib.crc32(sqlparse.format(script, reindent=True).encode()))

"""Turn field names into headings and plurals."""

import os
import random
import zlib

import inflection

draw = random.Random(os.environ["ALMA_SEED"])
nouns = ["user", "query", "child", "address", "leaf", "item", "matrix", "day"]
fields = [draw.choice(nouns) + str(draw.getrandbits(12)) + draw.choice(nouns).title() for _ in range(4000)]
headings = [inflection.humanize(inflection.pluralize(inflection.underscore(field))) for field in fields]
print(zlib.crc32("\n".join(headings).encode()))

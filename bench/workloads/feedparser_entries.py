"""Parse a news feed whose entries hold HTML."""

import os
import random
import zlib

import feedparser

draw = random.Random(os.environ["ALMA_SEED"])
entry = """<item><title>Release {0}</title><link>https://example.com/{0}</link>
<pubDate>Tue, {1:02} Mar 2020 10:00:00 GMT</pubDate>
<description>&lt;p class="a"&gt;Build &lt;a href="/{0}"&gt;{0}&lt;/a&gt; is out&lt;/p&gt;</description></item>"""
entries = "".join(entry.format(draw.getrandbits(20), draw.randint(1, 28)) for _ in range(500))
feed = feedparser.parse(f'<rss version="2.0"><channel><title>News</title>{entries}</channel></rss>'.encode())
print(zlib.crc32(repr([(item.title, item.summary, item.published_parsed) for item in feed.entries]).encode()))

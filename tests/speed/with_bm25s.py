"""What a user would do instead of arb: index each snapshot with bm25s, and query it."""

import json
import sys
from pathlib import Path

import bm25s
import orjson

root = Path(sys.argv[1])
for sample in map(json.loads, (root / "benchmark/v1/samples.jsonl").read_bytes().splitlines()):
    path = root / "corpus/v1" / sample["repo"].replace("/", "__") / f"{sample['base_commit']}.chunks.jsonl"
    chunks = list(map(orjson.loads, path.read_bytes().splitlines()))
    index = bm25s.BM25()
    texts = [f"{chunk['path']} {chunk['symbol']} {chunk['kind']} {chunk['text']}" for chunk in chunks]
    index.index(bm25s.tokenize(texts, show_progress=False), show_progress=False)
    index.retrieve(
        bm25s.tokenize(json.dumps(sample["query"]), show_progress=False),
        k=min(200, len(texts)),
        show_progress=False,
    )

"""A stand-in for the embedding APIs."""

import re
import zlib

from curation.retrieval.retrievers.embedding import PROBE
from tests.support.server import Reply, StandIn


class Embedder(StandIn):
    """Bags of hashed words, in both providers' shapes."""

    def __init__(self):
        super().__init__()
        self.texts = []
        # Another seed or size makes another model.
        self.seed = 0
        self.size = 512

    def answer(self, call):
        texts = call.json.get("input") or [
            request["content"]["parts"][0]["text"] for request in call.json["requests"]
        ]
        self.texts += [text for text in texts if text != PROBE]
        slots = [
            {zlib.crc32(word.encode(), self.seed) % self.size for word in re.findall(r"\w+", text)}
            for text in texts
        ]
        vectors = [[float(slot in filled) for slot in range(self.size)] for filled in slots]
        data = [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        return Reply({"data": data[::-1], "embeddings": [{"values": vector} for vector in vectors]})

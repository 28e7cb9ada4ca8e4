"""A stand-in for the embedding APIs."""

import re
import zlib

from tests.support.server import Reply, StandIn


class Embedder(StandIn):
    """Bags of hashed words, in both providers' shapes."""

    def __init__(self):
        super().__init__()
        self.texts = []

    def answer(self, call):
        texts = call.json.get("input") or [
            request["content"]["parts"][0]["text"] for request in call.json["requests"]
        ]
        self.texts += texts
        slots = [{zlib.crc32(word.encode()) % 512 for word in re.findall(r"\w+", text)} for text in texts]
        vectors = [[float(slot in filled) for slot in range(512)] for filled in slots]
        data = [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        return Reply({"data": data[::-1], "embeddings": [{"values": vector} for vector in vectors]})

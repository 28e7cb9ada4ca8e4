"""Where in its result a server may put its hits, and the revision that has no handshake."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.samples import read_rows

GOLD = "shop/prices.py"
SERVER = """
import json, os, sys
result, is_newest = json.loads(sys.argv[1]), sys.argv[2] == "True"
result = json.loads(json.dumps(result).replace("ROOT", os.getcwd()))
about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "finder", "version": "1"}}
newest = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if is_newest else {}
answers = {"tools/list": {"tools": [{"name": "find", "inputSchema": {"type": "object"}}]}, "tools/call": result}
answers |= {"server/discover": about | {"supportedVersions": ["2026-07-28"]}} if is_newest else {"initialize": about | {"protocolVersion": "2025-06-18"}}
for ask in map(json.loads, sys.stdin):
    refusal = {"error": {"code": -32601, "message": "No such method"}}
    answer = {"result": answers[ask["method"]] | newest} if ask["method"] in answers else refusal
    if "id" in ask:
        print(json.dumps({"jsonrpc": "2.0", "id": ask["id"], **answer}), flush=True)
"""
SENTENCE = {"type": "text", "text": "1 match."}
AS_JSON = '[output]\nformat = "json"\nresults = "hits"'


@pytest.fixture
def answered(arb, workspace):
    def call(result, output="", is_newest=False, code=0):
        Path("server.py").write_text(SERVER)
        server = json.dumps([sys.executable, "-I", "-S", "server.py", json.dumps(result), str(is_newest)])
        Path("t.toml").write_text(f'name = "t"\n[mcp]\nserver = {server}\ntool = "find"\n{output}')
        flags = ("--root", workspace, "--limit-samples", 1, "--no-sandbox", "--out", "t_summary.json")
        told = arb("eval", 'tool("t.toml")', "v1", *flags, code=code)
        return told.err if code else read_rows(Path("t_details.jsonl"))[0]["ranked_files"]

    return call


@pytest.mark.parametrize(
    ("result", "output", "hits"),
    [
        ({"content": [SENTENCE], "structuredContent": {"hits": [{"path": GOLD}]}}, AS_JSON, [GOLD]),
        ({"content": [SENTENCE], "structuredContent": {"found": [{"file": GOLD}]}}, "", [GOLD]),
        ({"content": [SENTENCE], "structuredContent": {"hits": []}}, AS_JSON, []),
        (
            {
                "content": [
                    SENTENCE,
                    {"type": "resource_link", "name": "a", "uri": "file://ROOT/shop/price%73.py#L1-L2"},
                ]
            },
            "",
            [{"path": GOLD, "start_line": 1, "end_line": 2}],
        ),
        (
            {"content": [{"type": "resource", "resource": {"uri": f"file://ROOT/{GOLD}", "text": "x = 1"}}]},
            AS_JSON,
            [GOLD],
        ),
        ({"content": [], "structuredContent": {"query": f"{GOLD}:3", "hits": []}}, "", []),
        (
            {
                "content": [
                    {"type": "text", "text": GOLD},
                    {"type": "resource_link", "name": "a", "uri": "file://ROOT/README.md"},
                ]
            },
            "",
            [GOLD],
        ),
    ],
    ids=[
        "structure",
        "structure with no format named",
        "none",
        "link",
        "resource",
        "the query again",
        "a link aside",
    ],
)
def test_hits_are_found_outside_the_text(answered, result, output, hits):
    assert answered(result, output) == hits


def test_a_picture_is_no_empty_answer(answered):
    picture = {"type": "image", "data": "", "mimeType": "image/png"}
    assert "neither text nor files" in answered({"content": [picture]}, code=1)
    assert "named no file" in answered({"content": [SENTENCE], "structuredContent": {"ready": False}}, code=1)


def test_a_server_with_no_handshake_starts(answered):
    assert answered({"content": [{"type": "text", "text": GOLD}]}, is_newest=True) == [GOLD]

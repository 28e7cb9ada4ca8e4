"""Small search tools, as their authors would write them."""

import json
import sys
from pathlib import Path

# Lists the files that hold any word of the query, most matches first.
SEARCH = """
import pathlib, re, sys
words = re.findall(r"\\w{4,}", sys.argv[1].lower())
files = [path for path in pathlib.Path().rglob("*.py")]
counts = {path: sum(path.read_text().lower().count(word) for word in words) for path in files}
for path in sorted(files, key=lambda path: (-counts[path], path)):
    print(path)
"""


def write_tool(script=SEARCH, settings="", name="mine", folder=None, arguments=("{query}",)):
    """Returns the retriever to type."""
    folder = folder or Path("tools")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.py").write_text(script)
    command = json.dumps([sys.executable, "-I", "-S", f"{name}.py", *arguments])
    (folder / f"{name}.toml").write_text(f'name = "{name}"\nsearch = {command}\n{settings}')
    return f'tool("{folder / name}.toml")'

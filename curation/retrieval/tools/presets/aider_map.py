"""Prints the files of aider's repo map by rank. aider's own command takes no query, and prints them by name.

It runs in aider's environment. Arguments: the query, and then the files that are in the chat.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from aider.io import InputOutput
from aider.repomap import RepoMap

_FILES_SHOWN = 50


def main(query: str, chat_files: list[str]) -> None:
    root = Path.cwd()
    listing = subprocess.run(["git", "ls-files", "-z"], capture_output=True, check=True).stdout
    others = [path for path in os.fsdecode(listing).split("\0") if path and path not in chat_files]
    words = set(re.split(r"\W+", query))
    lower_words = {word.lower() for word in words}
    mentioned = {path for path in others if path in query or Path(path).stem.lower() in lower_words}

    # Its cache of tags is its index, which belongs outside the tree.
    RepoMap.TAGS_CACHE_DIR = str(Path.home() / "tags")
    repo_map = RepoMap(root=str(root), io=InputOutput(pretty=False, fancy_input=False, output=sys.stderr))
    tags = repo_map.get_ranked_tags(
        [str(root / path) for path in chat_files], [str(root / path) for path in others], mentioned, words
    )
    ranked = list(dict.fromkeys(tag[0] for tag in tags))
    print("\n".join(ranked[:_FILES_SHOWN]))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])

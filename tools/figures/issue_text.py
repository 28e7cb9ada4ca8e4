"""What cleaning takes out of the 600 issues of SWE-bench Lite and Multilingual. Prints each line that is lost.

The gold's text is known here only as far as each row's patch shows it.
"""

import json
import re

from curation.logs.cleaning import scrub
from curation.mining.issue_text import clean_report
from curation.mining.people import without_personal_details
from curation.repos.finder import RepoFinder

SOURCE = "joyon1104/coding-agent-eval"
FILES = ("data/swebench_lite_origin.jsonl", "data/swebench_multi_origin.jsonl")
# What a browser shows as a picture, a tick or not at all.
NO_EVIDENCE = re.compile(
    r"(?s)<!--.*?-->|!\[[^\]\n]*\]\([^)\n]*\)|<img [^>]*github[^>]*>|</?details[^>]*>|[-*] \[[ xX]\] [^\n]*"
)


def old_sides(patch):
    parts = re.split(r"(?m)^--- a/(.+)$", patch)[1:]
    return {path: re.sub(r"(?m)^\+.*", "", text) for path, text in zip(parts[::2], parts[1::2], strict=True)}


def main():
    repository = RepoFinder.configured().get(SOURCE)
    rows = [json.loads(line) for name in FILES for line in repository.read_file("HEAD", name).splitlines()]
    losing = 0
    for row in rows:
        body = row["problem_statement"].replace("\r\n", "\n").partition("\n")[2]
        kept = clean_report(body, old_sides(row["patch"]))
        masked = without_personal_details(scrub(body))
        outside_fences = re.split(r"(?s)(```.*?```)", masked)
        outside_fences[::2] = [NO_EVIDENCE.sub("\n", part) for part in outside_fences[::2]]
        lost = [line for line in "".join(outside_fences).split("\n") if line.strip() not in kept]
        if lost:
            losing += 1
            print(f"== {row['instance_id']}", *lost, sep="\n")
    print(f"{losing} of {len(rows)} issues lose a line.")


if __name__ == "__main__":
    main()

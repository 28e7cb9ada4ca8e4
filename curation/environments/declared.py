"""What a commit's own CI says: which toolchain versions it tests, and what it runs."""

import re
from collections.abc import Iterator

import yaml

from curation.environments.project import Project

_CI_FILE = re.compile(
    r"\.github/(?:workflows|actions/[^/]+)/[^/]+\.ya?ml|\.circleci/config\.yml"
    r"|\.?(?:travis|gitlab-ci|cirrus|azure-pipelines)\.yml"
)
_VERSION = re.compile(r"(?<![\d.])\d+(?:\.\d+)*")
# Builds for another interpreter, or for a version that was not out yet.
_NOT_A_RELEASE = re.compile(r"pypy|graal|dev|nightly|beta|alpha|rc|-ea|\$\{\{")
_TEMPLATE = re.compile(r"(?P<before>[^$]*)\$\{\{ *(?:matrix|env)\.(?P<key>[\w-]+) *\}\}(?P<after>[^$]*)")


def ci_files(project: Project) -> list[str]:
    """The texts of the CI files that run tests."""
    texts = [project.text(path) for path in sorted(project.files) if _CI_FILE.fullmatch(path)]
    return [text for text in texts if re.search(r"\b(?:py)?tests?\b|\b[tn]ox\b|\bverify\b|setup-", text)]


def ci_versions(project: Project, key: str) -> list[str]:
    """The versions under every key that the pattern matches, and in the tags of images of that name."""
    versions = []
    for text in ci_files(project):
        try:
            # Every value stays a string, so that 3.10 is not read as 3.1.
            document = yaml.load(text, Loader=yaml.CBaseLoader)
        except yaml.YAMLError:
            continue
        for value in _filled_in(document, key):
            if not _NOT_A_RELEASE.search(value):
                versions += _VERSION.findall(value)[:1]
        versions += re.findall(rf"image: *\S*\b(?:{key}):(\d+(?:\.\d+)*)", text)
    return versions


def pinned_version(project: Project, tool: str, *file_names: str) -> list[str]:
    """The version in files such as `.nvmrc`, or on the tool's line of `.tool-versions`."""
    texts = [project.text(name) for name in file_names]
    texts += re.findall(rf"(?m)^{tool}\s+(.*)", project.text(".tool-versions"))
    found = [_VERSION.search(text) for text in texts]
    return [match[0] for match in found if match][:1]


def _filled_in(document: object, key: str) -> list[str]:
    """Returns the values under the key, with those of the matrix put into a value such as `1.${{ matrix.go }}.x`."""
    values = list(_values_under(document, re.compile(key, re.IGNORECASE)))
    for template in filter(None, map(_TEMPLATE.fullmatch, list(values))):
        parts = list(_values_under(document, re.compile(re.escape(template["key"]))))
        values = [value for value in values if value not in parts]
        values += [f"{template['before']}{part}{template['after']}" for part in parts]
    return values


def _values_under(document: object, key: re.Pattern[str]) -> Iterator[str]:
    pending = [(document, False)]
    # YAML's aliases can make a small file into a huge tree.
    seen = set()
    while pending:
        node, is_wanted = pending.pop()
        if isinstance(node, str) and is_wanted:
            yield node
        if (id(node), is_wanted) in seen:
            continue
        seen.add((id(node), is_wanted))
        if isinstance(node, list):
            pending += [(item, is_wanted) for item in node]
        elif isinstance(node, dict):
            pending += [(value, bool(key.fullmatch(str(name)))) for name, value in node.items()]

"""What a program needs around it to run, and what in that may hold the user's credentials."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from curation.core.environment import hide_credentials

# Beside `bin`, each of these is found only where a compiler, an interpreter or a package has been installed.
_MARKS_OF_AN_INSTALLATION = (
    "conda-meta INSTALL_RECEIPT.json lib/python3*/os.py lib/pypy3* include/node lib/node_modules/npm pkg/tool "
    "lib/rustlib lib/modules lib/tools.jar boot/plexus-classworlds* lib/gradle-*.jar lib/ruby share/cmake-*"
).split()
_USUAL_PARTS = ("bin", "lib", "lib64", "libexec", "share", "include", "pyvenv.cfg")
_VERSION_CONTROL = (".git", ".hg", ".jj", ".svn")
_CREDENTIAL_FILES = (
    "credentials credentials.toml .npmrc etc/npmrc pip.conf .netrc .condarc gradle.properties init.d/*.gradle*"
).split()
_MAVEN_SETTINGS = ("conf/settings*.xml", "*/conf/settings*.xml", "*/*maven*/conf/settings*.xml")


def installation_of(program: Path) -> Iterator[Path]:
    """The program and what was installed with it. A project that keeps it in its `bin` is no installation."""
    real = program.resolve()
    yield from (program, real)
    if (program.parent.parent / "pyvenv.cfg").exists():
        yield from _usual_parts(program.parent.parent)
    root = real.parent.parent
    is_personal = Path.home().is_relative_to(root) or root.name in (".local", ".cargo")
    if real.parent.name != "bin" or is_personal or Path.cwd().is_relative_to(root) or len(root.parts) <= 2:
        return
    is_package = "node_modules" in root.parts or any(
        any(root.glob(mark)) for mark in _MARKS_OF_AN_INSTALLATION
    )
    if is_package and not _is_checkout(root):
        yield root
    elif is_package or not any(map(_is_checkout, (root, *root.parents))):
        yield from _usual_parts(root)


def _usual_parts(root: Path) -> list[Path]:
    return [root / name for name in _USUAL_PARTS]


def _is_checkout(folder: Path) -> bool:
    return any((folder / name).exists() for name in _VERSION_CONTROL)


def stand_ins(installations: Collection[Path]) -> dict[Path, bytes]:
    """What is shown in place of each file that may hold credentials, by its real path."""
    roots = [*installations, Path("/usr"), Path("/usr/local"), Path("/etc/gradle")]
    empty = {path: b"" for root in roots for pattern in _CREDENTIAL_FILES for path in root.glob(pattern)}
    # A Maven that this sandbox does not run may still be in sight.
    homes = [*installations, Path("/usr/local"), Path("/usr/share/maven")]
    homes += [Path(maven).resolve().parent.parent for maven in [shutil.which("mvn")] if maven]
    settings = [path for home in homes for pattern in _MAVEN_SETTINGS for path in home.glob(pattern)]
    maven = {path: _mirrors_alone(path) for path in [*settings, *Path("/etc/maven").glob("settings*.xml")]}
    return {path.resolve(): content for path, content in (empty | maven).items() if path.is_file()}


def _mirrors_alone(settings: Path) -> bytes:
    """Maven's settings without their servers, proxies and profiles."""
    shown = ElementTree.Element("settings")
    with suppress(OSError, ElementTree.ParseError):
        for mirrors in ElementTree.parse(settings).findall("{*}mirrors"):
            for element in mirrors.iter():
                element.tag = element.tag.rpartition("}")[2]
            shown.append(mirrors)
    return hide_credentials(ElementTree.tostring(shown, encoding="unicode")).encode()

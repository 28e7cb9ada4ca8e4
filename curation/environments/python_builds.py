"""What a Python install may have to compile: packages without a wheel, and the project's own extensions."""

import re
import shlex

from curation.environments.project import Project, strings, table

UV = '"$ARB_UV" --no-config'
# Its group is the series of Python for which a package has a wheel.
NO_WHEEL = r"error: \S+ has no wheel for this Python, but has for ([\d. ]+)"
# Arguments: the other series to look at, and then what to install. A package with no wheel for any is pure Python.
WHEELS_SCRIPT = f"""\
series=$1; shift
log=$ARB_OUT/wheels.log
{UV} pip install --only-binary :all: "$@" > "$log" 2>&1 && exec cat "$log"
grep -qE 'No solution found|is disabled' "$log" || {{ cat "$log"; exit 1; }}
has_wheels() {{
    {UV} pip install --offline --dry-run --no-deps --only-binary :all: --target "$ARB_OUT/none" "$@" 2> /dev/null
}}
for package in $({UV} pip install --dry-run "$@" 2>&1 | sed -n 's/^ + \\([^ ]*==[^ ]*\\)$/\\1/p'); do
    has_wheels "$package" && continue
    others=$(for each in $series; do has_wheels --python-version "$each" "$package" && printf ' %s' "$each"; done)
    [ -z "$others" ] || {{ echo "error: $package has no wheel for this Python, but has for$others"; exit 1; }}
done
exec {UV} pip install "$@"
"""
# By backend, the programs that it calls.
_OUT_OF_TREE_BACKENDS = {"mesonpy": ("ninja", "patchelf"), "scikit_build_core.build": ("ninja", "cmake")}
# Argument: the folder that the project is imported from. It gets whatever the wheel has and the tree lacks.
COPY_SCRIPT = """\
cd "$ARB_OUT/wheel" || exit
find . -type f ! -path './*.dist-info/*' ! -path './bin/*' ! -name '*.pyc' | while IFS= read -r file; do
    case $file in *.so) ;; *) [ -e "$1/$file" ] && continue ;; esac
    mkdir -p "$1/${file%/*}" && cp "$file" "$1/$file" || exit
done
"""


def builds_out_of_tree(project: Project, folder: str) -> bool:
    """Whether Meson or CMake builds it. Their editable installs keep extensions where a patch does not reach them."""
    return (
        table(project.toml(folder, "pyproject.toml"), "build-system").get("build-backend")
        in _OUT_OF_TREE_BACKENDS
    )


def build_requirements(project: Project, folder: str) -> list[str]:
    system = table(project.toml(folder, "pyproject.toml"), "build-system")
    required = [each for each in strings(system.get("requires")) if re.match(r"\w", each)]
    return [*required, *_OUT_OF_TREE_BACKENDS[system["build-backend"]]]


def wheel_steps(import_root: str) -> list[str]:
    """Builds the project in a folder that lasts, installs it, and puts its extensions beside their sources."""
    wheel = '"$ARB_OUT"/*.whl'
    return [
        f'{UV} build --wheel --no-build-isolation --config-setting build-dir="$ARB_ENV/build" --out-dir "$ARB_OUT" . '
        f"&& {UV} pip install --no-deps --reinstall {wheel} "
        f'&& {UV} pip install --no-deps --target "$ARB_OUT/wheel" {wheel} '
        f'&& sh "$ARB_OUT/copy.sh" "$PWD"/{shlex.quote(import_root)}'
    ]

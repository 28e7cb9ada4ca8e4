"""A licence as the Hub wants it in a card: an id from its own lower-case list, or `other` with a name."""

import re

_KNOWN = """
    afl-3.0 agpl-3.0 apache-2.0 artistic-2.0 bsd bsd-2-clause bsd-3-clause bsd-3-clause-clear bsl-1.0 c-uda cc
    cc-by-2.0 cc-by-2.5 cc-by-3.0 cc-by-4.0 cc-by-nc-2.0 cc-by-nc-3.0 cc-by-nc-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0
    cc-by-nc-sa-2.0 cc-by-nc-sa-3.0 cc-by-nc-sa-4.0 cc-by-nd-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc0-1.0
    cdla-permissive-1.0 cdla-permissive-2.0 cdla-sharing-1.0 ecl-2.0 epl-1.0 epl-2.0 eupl-1.1 eupl-1.2 gfdl gpl
    gpl-2.0 gpl-3.0 isc lgpl lgpl-2.1 lgpl-3.0 mit mpl-2.0 ms-pl ncsa odbl odc-by ofl-1.1 openrail osl-3.0 other pddl
    postgresql unknown unlicense wtfpl zlib
""".split()


def licence_metadata(typed: str) -> dict[str, str]:
    """The card's keys for a licence as someone typed it, such as `MIT`, `Apache 2.0` or `GPL-3.0-only`."""
    name = re.sub(r"[^a-z0-9.]+", "-", typed.lower()).strip("-")
    listed = re.sub(r"-(?:licen[sc]e|only|or-later)\b", "", name)
    if listed in _KNOWN:
        return {"license": listed}
    return {"license": "other", "license_name": name} if name else {"license": "other"}

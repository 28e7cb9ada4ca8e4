"""Label Studio's own settings, with our templates before its own. It runs in Label Studio's environment."""

import importlib
import os
from pathlib import Path

_OWN = "label_studio.core.settings.label_studio"
# That module reads the settings through Django while it is still being imported.
os.environ["DJANGO_SETTINGS_MODULE"] = _OWN
_settings = importlib.import_module(_OWN)
_settings.TEMPLATES[0]["DIRS"].insert(0, str(Path(__file__).parent / "templates"))
globals().update({name: value for name, value in vars(_settings).items() if name.isupper()})

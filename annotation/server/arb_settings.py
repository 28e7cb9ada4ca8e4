"""Label Studio's own settings, with our templates and our guard. It runs in Label Studio's environment."""

import importlib
import os
from pathlib import Path

_OWN = "label_studio.core.settings.label_studio"
# That module reads the settings through Django while it is still being imported.
os.environ["DJANGO_SETTINGS_MODULE"] = _OWN
_settings = importlib.import_module(_OWN)
_settings.TEMPLATES[0]["DIRS"].insert(0, str(Path(__file__).parent / "templates"))
_settings.MIDDLEWARE.append("arb_guard.Middleware")
globals().update({name: value for name, value in vars(_settings).items() if name.isupper()})

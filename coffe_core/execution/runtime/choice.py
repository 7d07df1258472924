"""Which runtime a command uses."""

import os
import sys
from pathlib import Path

from coffe_core.errors import InputError
from coffe_core.messages import note
from coffe_core.model.info import Runtime

_INSTALLED_DEFAULT = Path(sys.prefix) / "coffe-runtime"
"""`scripts/install` writes it for a user who may not install Valgrind."""


def chosen_runtime(flag: str | None, of_dataset: Runtime | None, obstacle: str = "") -> Runtime:
    """The flag, else `$COFFE_RUNTIME`, else the dataset's. `obstacle` is another flag that rules `pinned` out."""
    name, place = (flag, "--runtime ") if flag else (os.environ.get("COFFE_RUNTIME"), "COFFE_RUNTIME=")
    if name and name not in list(Runtime):
        raise InputError(f"{place}{name} is unknown. Choose from {', '.join(Runtime)}.")
    if name == Runtime.PINNED and obstacle:
        raise InputError(f"{place}pinned has its own Python and runs in bubblewrap, so it cannot go with {obstacle}.")
    if name:
        return Runtime(name)
    if of_dataset is Runtime.PINNED and obstacle:
        note(f"This dataset was made under the pinned runtime. With {obstacle}, it runs under the system's.")
    is_pinned = of_dataset is Runtime.PINNED or _INSTALLED_DEFAULT.exists()
    return Runtime.PINNED if is_pinned and not obstacle else Runtime.SYSTEM

"""The part of openstacksdk that finds credentials, without the third of a second that importing the rest takes."""

from __future__ import annotations

import functools
import sys
import threading
from importlib.util import find_spec, module_from_spec
from typing import Any

_LOCK = threading.Lock()


def sdk() -> Any:
    """A package with `config` and `exceptions`."""
    with _LOCK:
        return _imported()


@functools.cache
def _imported() -> Any:
    """The package's own code, which imports every service, is not run. Other plugins must not get this stripped one."""
    spec = None if "openstack" in sys.modules else find_spec("openstack")
    if spec:
        sys.modules["openstack"] = module_from_spec(spec)
    try:
        import openstack.config
        import openstack.exceptions

        return openstack
    finally:
        for name in [name for name in list(sys.modules) if spec and name.partition(".")[0] == "openstack"]:
            del sys.modules[name]

import os
import subprocess
import sys

SCRIPT = """
import sys
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.openstack_sdk import sdk
print(sdk().config.OpenStackConfig.__name__, "openstack.connection" in sys.modules)
import openstack
print(openstack.connect.__name__, openstack.connection.Connection.__name__)
"""


def test_other_plugins_still_get_the_whole_sdk():
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=variables, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["OpenStackConfig", "False", "connect", "Connection"]

"""No test may reach a real cloud, whatever credentials the machine has."""

import os

pytest_plugins = ["support.fixtures"]

for name in [name for name in os.environ if name.startswith(("AWS_", "S3_", "OS_", "GOOGLE_", "GCP_", "KOPS_"))]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing-secret",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    NO_GCE_CHECK="true",
)

breaking_changes:
  - The collection now needs boto3 1.36, requests 2.32.3 and, for a kubeconfig's exec plugin, kubernetes 32.0.1 or newer.
    Run ``pip install --upgrade -r requirements.txt``, and build your execution environment again.
minor_changes:
  - A library that is too old is refused before it is used, with the command that upgrades it.
bugfixes:
  - Tasks and the inventory plugin no longer change botocore, Python's import system or its warning filters for the whole
    process, and leave no thread running.
  - On macOS, tasks run as ordinary modules and nothing forks, as a forked process can crash there.
  - An AWS profile with ``mfa_serial`` gets a message that says how to sign in, instead of an ``EOFError``.
  - A kubeconfig's exec plugin no longer fails as an invalid kubeconfig with an older kubernetes package.

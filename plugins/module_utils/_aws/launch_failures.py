"""Why an auto scaling group did not launch an instance, as its scaling activities tell."""

from __future__ import annotations

import re

from .._common.data import Json
from .._common.errors import CloudError
from .._common.log import log
from .._model.fleet import LaunchFailure
from .account import Account

# An activity has no error code, only a text. The texts are in the EC2 Auto Scaling User Guide, under "Troubleshoot".
# Any other may pass: a lack of capacity does, and so does an instance profile that is too new to be known.
_QUOTA = re.compile(r"LimitExceeded|vCPU limit|quota|instance count exceeded", re.IGNORECASE)
_MISTAKE = re.compile(
    r"KMS|Client error on launch|not authorized|accept terms|image id .* does not exist", re.IGNORECASE
)
_FAILED = ("Failed", "Cancelled")
_NEWEST = 20


def launch_ban(group: Json) -> str:
    suspended = {process["ProcessName"] for process in group.get("SuspendedProcesses", ())}
    return "its auto scaling group has the process Launch suspended" if "Launch" in suspended else ""


def last_launch_failure(account: Account, name: str, frees_quota: bool) -> LaunchFailure | None:
    """`frees_quota` says that an instance is shutting down, whose share of a quota is about to be free."""
    try:
        reply = account.api("autoscaling").call(
            "describe_scaling_activities", AutoScalingGroupName=name, MaxRecords=_NEWEST
        )
    except CloudError as error:  # an explanation must not hide the failure that it explains
        log.debug("cannot tell why %s lacks instances: %s", name, error)
        return None
    # Those that have ended are listed with the newest first.
    launches = (each for each in reply["Activities"] if each.get("Description", "").startswith("Launching"))
    last = next((each for each in launches if each["StatusCode"] in (*_FAILED, "Successful")), None)
    if last is None or last["StatusCode"] not in _FAILED:
        return None
    cause = last.get("StatusMessage") or last["Description"]
    lasts = _MISTAKE.search(cause) or (_QUOTA.search(cause) and not frees_quota)
    return LaunchFailure(cause, "lasting" if lasts else "passing", attempt=last["ActivityId"])

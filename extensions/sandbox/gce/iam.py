"""Service accounts, impersonation, and the access policies of projects and buckets."""

from __future__ import annotations

import itertools
import re
import time
from collections import defaultdict

from ..emulation import SETTLING_TIME, Failure, Json
from .credentials import ACCOUNT, TOKEN_LIFETIME, new_token
from .discovery import invalid, required
from .wire import Ask, Handlers, fingerprint, project_number

_DOMAIN = ".iam.gserviceaccount.com"
_MEMBER = r"allUsers|allAuthenticatedUsers|(deleted:)?(user|serviceAccount|group|domain|principal(Set)?|project\w+):.+"
_ROLE = r"((projects|organizations)/[^/]+/)?roles/[\w.]+"
_LONGEST = {"displayName": 100, "description": 256}
_WITH_CONDITIONS = 3


def default_account(project: str) -> str:
    return f"{project_number(project)}-compute@developer.gserviceaccount.com"


def _check_lengths(fields: Json) -> None:
    for name, most in _LONGEST.items():
        if len((fields.get(name) or "").encode()) > most:
            raise invalid(name, fields[name], f"Must be at most {most} bytes")


class Policy:
    def __init__(self, *bindings: Json) -> None:
        self.bindings = list(bindings)
        self._revision = 0

    def replace(self, bindings: list[Json]) -> None:
        self.bindings = bindings
        self._revision += 1

    @property
    def etag(self) -> str:
        return fingerprint(self._revision)

    @property
    def has_conditions(self) -> bool:
        return any("condition" in binding for binding in self.bindings)

    def members(self) -> set[str]:
        return {member for binding in self.bindings for member in binding["members"]}

    def shown(self, version: int) -> Json:
        """Older versions of the format cannot show a condition."""
        if self.has_conditions and version == _WITH_CONDITIONS:
            return {"version": version, "etag": self.etag, "bindings": self.bindings}
        bindings = [
            {"role": each["role"] + "_withcond_0123456789abcdef" * ("condition" in each), "members": each["members"]}
            for each in self.bindings
        ]
        return {"version": 1, "etag": self.etag, "bindings": bindings}


class Iam:
    def __init__(self) -> None:
        self._accounts: dict[str, Json] = {}
        self._usable_from = {ACCOUNT: 0.0}
        self._ids = itertools.count(10**20)
        self.policies: defaultdict[str, Policy] = defaultdict(Policy)
        accounts = "iam.projects.serviceAccounts"
        self.handlers: Handlers = {
            f"{accounts}.create": self._create,
            f"{accounts}.get": self._get,
            f"{accounts}.list": self._list,
            f"{accounts}.patch": self._update,
            f"{accounts}.update": self._update,
            f"{accounts}.delete": self._delete,
            "iamcredentials.projects.serviceAccounts.generateAccessToken": self._impersonate,
            "cloudresourcemanager.projects.get": self._project,
            "cloudresourcemanager.projects.getIamPolicy": self._get_policy,
            "cloudresourcemanager.projects.setIamPolicy": self._set_policy,
        }

    def is_usable(self, email: str) -> bool:
        """Other services learn of a new account late. Google's own accounts are always there."""
        return not email.endswith(_DOMAIN) or self._usable_from.get(email, float("inf")) <= time.monotonic()

    def _create(self, ask: Ask) -> Json:
        project, name = ask.arguments["projectsId"], ask.body.get("accountId", "")
        if not re.fullmatch("[a-z][-a-z0-9]{4,28}[a-z0-9]", name):
            raise invalid("accountId", name, "Must be 6 to 30 lower-case letters, digits or dashes")
        fields = ask.body.get("serviceAccount", {})
        _check_lengths(fields)
        email = f"{name}@{'.'.join(reversed(project.split(':')))}{_DOMAIN}"
        if email in self._accounts:
            raise Failure(409, "alreadyExists", f"Service account {name} already exists within project {project}.")
        identity = {"name": f"projects/{project}/serviceAccounts/{email}", "projectId": project, "email": email}
        self._accounts[email] = fields | identity | {"uniqueId": str(next(self._ids)), "etag": "MDEwMjE5MjA="}
        self._usable_from[email] = time.monotonic() + 2 * SETTLING_TIME + ask.quirks.lag
        return self._accounts[email]

    def _get(self, ask: Ask) -> Json:
        project, email = ask.arguments["projectsId"], ask.arguments["serviceAccountsId"]
        if email in (ACCOUNT, default_account(project)):
            return {"name": f"projects/{project}/serviceAccounts/{email}", "projectId": project, "email": email}
        if email in self._accounts and (self.is_usable(email) or not ask.quirks.lag):
            return self._accounts[email]
        if project == "-":
            raise Failure(403, "forbidden", "Permission 'iam.serviceAccounts.get' denied (or it may not exist).")
        raise Failure(404, "notFound", "Unknown service account")

    def _list(self, ask: Ask) -> Json:
        own = (email for email, each in self._accounts.items() if each["projectId"] == ask.arguments["projectsId"])
        emails, more = ask.page(own, 100 if "pageSize" in ask.query else 20, "pageSize")
        return {"accounts": [self._accounts[email] for email in emails], **more}

    def _update(self, ask: Ask) -> Json:
        account, is_patch = self._get(ask), ask.method_id.endswith("patch")
        fields = ask.body.get("serviceAccount", {}) if is_patch else ask.body
        _check_lengths(fields)
        mask = ask.body.get("updateMask", "") if is_patch else "displayName"
        names = mask.replace("display_name", "displayName").split(",")
        if not set(names) <= set(_LONGEST):
            raise invalid("updateMask", mask, "Must name displayName or description")
        account.update({name: fields.get(name) or None for name in names})
        return account

    def _delete(self, ask: Ask) -> Json:
        """Its bindings stay, under a name that no new account inherits."""
        email = self._get(ask)["email"]
        if email not in self._accounts:
            raise Failure(400, "failedPrecondition", f"The sandbox keeps {email}.")
        del self._usable_from[email]
        member = f"serviceAccount:{email}"
        renamed = {member: f"deleted:{member}?uid={self._accounts.pop(email)['uniqueId']}"}
        for policy in self.policies.values():
            if member in policy.members():
                policy.replace([b | {"members": [renamed.get(m, m) for m in b["members"]]} for b in policy.bindings])
        return {}

    def _impersonate(self, ask: Ask) -> Json:
        if not ask.body.get("scope"):
            raise required("scope")
        if ask.arguments["projectsId"] != "-":
            raise invalid("name", ask.path, "The project must be -")
        for name in (*(ask.body.get("delegates") or ()), ask.arguments["serviceAccountsId"]):
            if not self.is_usable(email := name.rpartition("/")[2]):
                raise Failure(404, "notFound", f"Not found; Gaia id not found for email {email}")
        expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + TOKEN_LIFETIME))
        return {"accessToken": new_token(), "expireTime": expiry}

    def _project(self, ask: Ask) -> Json:
        project = ask.arguments["projectId"]
        return {"projectId": project, "projectNumber": project_number(project), "lifecycleState": "ACTIVE"}

    def _get_policy(self, ask: Ask) -> Json:
        version = ask.body.get("options", {}).get("requestedPolicyVersion", 1)
        return self.policies[ask.arguments["resource"]].shown(version)

    def _set_policy(self, ask: Ask) -> Json:
        if "policy" not in ask.body:
            raise required("policy")
        stale = Failure(409, "aborted", "There were concurrent policy changes. Please retry the read-modify-write.")
        return self.write(self.policies[ask.arguments["resource"]], ask.body["policy"], stale)

    def write(self, policy: Policy, wanted: Json, stale: Failure) -> Json:
        """Without an etag, it overwrites whatever is there."""
        if wanted.get("etag", policy.etag) != policy.etag:
            raise stale
        bindings = [binding for binding in wanted.get("bindings") or () if binding.get("members")]
        conditional = any("condition" in each for each in bindings) or (policy.has_conditions and "etag" in wanted)
        if conditional and wanted.get("version") != _WITH_CONDITIONS:
            raise invalid("policy.version", wanted.get("version", 1), "A policy with conditions must be version 3")
        for binding in bindings:
            if not re.fullmatch(_ROLE, binding.get("role", "")):
                raise Failure(400, "invalid", f"Role {binding.get('role')} is not supported for this resource.")
            for member in set(binding["members"]) - policy.members():
                if not re.fullmatch(_MEMBER, member):
                    raise Failure(400, "invalid", f"The member {member} is of an unknown type.")
                kind, _colon, email = member.partition(":")
                if kind == "serviceAccount" and not self.is_usable(email):
                    raise Failure(400, "invalid", f"Service account {email} does not exist.")
        policy.replace([binding | {"members": sorted(set(binding["members"]))} for binding in bindings])
        return policy.shown(_WITH_CONDITIONS)

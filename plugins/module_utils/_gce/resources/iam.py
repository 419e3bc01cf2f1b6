"""Service accounts, and their roles in the policies of the project and of buckets."""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator
from functools import partial
from urllib.parse import quote

from ..._common.concurrency import Memo, parallel
from ..._common.data import Json, dig
from ..._common.errors import CloudError
from ..._common.retries import persevere, unless_missing
from ..._plan.resource import Found, Resource, Scope
from ..._store.gcs import bucket_address
from ..compute import account_is_unknown
from ..model.identities import backup_buckets, binding_name, given_account, identities, own_accounts, state_buckets
from ..project import Project
from .base import GceKind, kept_if_used
from .templates import used_by_instances

# Older versions hide the conditions of bindings, and writing such a policy back would drop them.
_POLICY_VERSION = 3
_OWN_DOMAIN = ".iam.gserviceaccount.com"
_SHOWS_WITHIN = 120


def _made_accounts(project: Project) -> set[str]:
    """A cluster that has only ever had a given account needs no permission to read others, or any policy."""
    given = set(map(given_account, project.specs))
    return set(own_accounts(project.cluster).values()) - given if "" in given else set()


class ServiceAccounts(GceKind):
    name = "service-account"
    kops_names = ("ServiceAccount",)

    def _collection(self, email: str) -> str:
        domain = email.partition("@")[2]
        project = domain.removesuffix(_OWN_DOMAIN)
        # Only the account's own project answers 404, rather than 403, for one that does not exist.
        project = project if domain.endswith(_OWN_DOMAIN) and "." not in project else self.place.project
        return f"https://iam.googleapis.com/v1/projects/{quote(project, safe=':')}/serviceAccounts"

    def _address(self, email: str) -> str:
        return f"{self._collection(email)}/{quote(email, safe='@')}"

    def observe(self, scope: Scope) -> Iterator[Found]:
        made = _made_accounts(self.project)
        given = set() if self.project.teardown else {given_account(self.cluster)} - {"", "default"}
        emails = sorted(made | given)
        accounts = parallel(lambda email: self.project.session.optional("GET", self._address(email)), emails)
        used = used_by_instances(scope)
        for email, account in zip(emails, accounts, strict=True):
            if account:
                yield kept_if_used(Found(email, account, owned=email in made), email, used)

    def create(self, resource: Resource) -> Json:
        body = {"accountId": resource.name.partition("@")[0], "serviceAccount": resource.fields}
        try:
            self.project.session.call("POST", self._collection(resource.name), body)
        except CloudError as error:
            if error.status != 409:  # a new account is hidden from reads for a while
                raise
        # Until it shows, the next run would make it again. Meanwhile a read is answered with 404, or even with 403
        # (terraform-provider-google, resource_google_service_account.go).
        read = partial(self.project.session.call, "GET", self._address(resource.name))
        unless_missing(lambda: persevere(read, lambda error: error.status in (403, 404), _SHOWS_WITHIN))
        return {}

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        body = {"serviceAccount": resource.fields, "updateMask": ",".join(sorted(changed))}
        self.project.session.call("PATCH", self._address(resource.name), body)

    def delete(self, found: Found) -> None:
        self.project.session.optional("DELETE", self._address(found.name))


def _email(member: str) -> str:
    """Also of an account that has been deleted, which lingers as deleted:serviceAccount:EMAIL?uid=1."""
    return member.removeprefix("deleted:").removeprefix("serviceAccount:").partition("?")[0]


def _is_passing(error: CloudError) -> bool:
    return error.status == 409 or error.code == "conditionNotMet" or account_is_unknown(error)


class _Bindings(GceKind):
    """One member of one role. All else in the policy is other people's, and they may change it at any time."""

    uses = ("service-account",)

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._one_at_a_time = threading.Lock()

    @abstractmethod
    def targets(self) -> set[str]: ...

    @abstractmethod
    def read(self, target: str) -> Json: ...

    @abstractmethod
    def write(self, target: str, policy: Json) -> None: ...

    def observe(self, scope: Scope) -> Iterator[Found]:
        accounts = _made_accounts(self.project)
        if not accounts:
            return
        policies: Memo[str, Json | None] = Memo(lambda target: unless_missing(lambda: self.read(target)))
        for target in self.targets():
            policies.start(target)
        staying = {account.name for account in scope.wanted("service-account")}
        granted = {resource.name for spec in self.project.specs for resource in identities(spec)}
        used = used_by_instances(scope)
        for target in sorted(self.targets().union(wanted.settings["target"] for wanted in scope.wanted(self.name))):
            for binding in dig(policies(target), "bindings", ()):
                for member in filter(lambda member: _email(member) in accounts, binding.get("members", ())):
                    role, condition = binding["role"], binding.get("condition")
                    name = binding_name(role, member, target) + (f" if {condition['expression']}" if condition else "")
                    # What somebody else granted stays for as long as the account does.
                    owned = name in granted or _email(member) not in staying
                    outputs = {"target": target, "condition": condition}
                    found = Found(name, {"role": role, "member": member}, outputs, owned)
                    yield kept_if_used(found, _email(member), used)

    def create(self, resource: Resource) -> Json:
        member = resource.fields["member"]
        self._edit(resource.settings["target"], resource.fields["role"], None, lambda members: members | {member})
        return {}

    def delete(self, found: Found) -> None:
        gone, outputs = {found.fields["member"]}, found.outputs
        self._edit(outputs["target"], found.fields["role"], outputs["condition"], lambda members: members - gone)

    def _edit(self, target: str, role: str, condition: Json | None, edit: Callable[[set[str]], set[str]]) -> None:
        def attempt() -> None:
            with self._one_at_a_time:
                policy = self.read(target)
                bindings = policy.get("bindings", [])
                others = [each for each in bindings if (each["role"], each.get("condition")) != (role, condition)]
                before = {member for each in bindings if each not in others for member in each.get("members", ())}
                if (members := edit(before)) != before:
                    binding = {"role": role, "members": sorted(members)} | (
                        {"condition": condition} if condition else {}
                    )
                    bindings = [*others, binding] if members else others
                    self.write(target, policy | {"bindings": bindings, "version": _POLICY_VERSION})

        # The policy goes back with its etag, so a write fails rather than undo somebody else's.
        persevere(attempt, _is_passing, 300)


class ProjectBindings(_Bindings):
    name = "project-binding"
    kops_names = ("ProjectIAMBinding",)

    def targets(self) -> set[str]:
        return {self.place.project}

    def _call(self, target: str, verb: str, body: Json) -> Json:
        address = f"https://cloudresourcemanager.googleapis.com/v1/projects/{quote(target, safe=':')}:{verb}"
        return self.project.session.call("POST", address, body)

    def read(self, target: str) -> Json:
        return self._call(target, "getIamPolicy", {"options": {"requestedPolicyVersion": _POLICY_VERSION}})

    def write(self, target: str, policy: Json) -> None:
        self._call(target, "setIamPolicy", {"policy": policy})


class BucketBindings(_Bindings):
    name = "bucket-binding"
    kops_names = ("StorageBucketIAM",)

    def targets(self) -> set[str]:
        return {bucket for spec in self.project.specs for bucket in state_buckets(spec) | backup_buckets(spec)}

    def read(self, target: str) -> Json:
        address = f"{bucket_address(target)}/iam"
        return self.project.session.call("GET", address, optionsRequestedPolicyVersion=_POLICY_VERSION)

    def write(self, target: str, policy: Json) -> None:
        self.project.session.call("PUT", f"{bucket_address(target)}/iam", policy)


IAM_KINDS = (ServiceAccounts, ProjectBindings, BucketBindings)

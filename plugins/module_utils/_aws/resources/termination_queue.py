"""The termination handler's SQS queue, and the EventBridge rules that feed it."""

from __future__ import annotations

import contextlib
import itertools
import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from ..._common.concurrency import TimedOut, background, parallel, wait_until
from ..._common.data import Json, dig
from ..._common.errors import CloudError
from ..._common.retries import persevere
from ..._model.aws_names import event_rule_prefix, queue_name
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource, Scope
from ..account import EVERY_CLUSTER
from ..model.policy import as_text, canonical
from ..model.termination_queue import EVENTS
from ..tags import tags_of, to_list
from .claimed import ClaimedKind

# SQS has two codes for each error, one from its older protocol.
_NO_QUEUE = ("QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue")
_JUST_DELETED = ("QueueDeletedRecently", "AWS.SimpleQueueService.QueueDeletedRecently")
_NO_RULE = ("ResourceNotFoundException",)
_BUSY = ("ConcurrentModificationException",)
# In seconds, as terraform-provider-aws allows them (sqs/queue.go and events/rule.go).
_ATTRIBUTES_SHOW_WITHIN, _QUEUE_GOES_WITHIN, _TARGETS_GO_WITHIN = 120, 180, 300


class Queues(ClaimedKind):
    name = "queue"
    kops_names = ("SQS",)
    service = "sqs"
    shares_tags = True

    def observe(self, scope: Scope) -> Iterable[Found]:
        name, located = queue_name(self.cluster), self._locate()
        if located is None:
            return []
        url = located["QueueUrl"]
        tagged = background(lambda: self.api.optional("list_queue_tags", _NO_QUEUE, QueueUrl=url))
        described = self.api.optional("get_queue_attributes", _NO_QUEUE, QueueUrl=url, AttributeNames=["All"])
        tag_reply = tagged.result()
        if described is None or tag_reply is None:
            return []
        tags = {key: value for key, value in tag_reply.get("Tags", {}).items() if not key.startswith("aws:")}
        return [Found(name, _queue_fields(described["Attributes"]) | {"tags": tags}, {"id": url}, self.owns(tags))]

    def _locate(self) -> Json | None:
        return self.api.optional("get_queue_url", _NO_QUEUE, QueueName=queue_name(self.cluster))

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        if present := found.fields.get("policy"):
            policy = _with_others(resource.fields["policy"], present)
            resource = replace(resource, fields=resource.fields | {"policy": policy})
        return super().compare(resource, found)

    @staticmethod
    def _attributes(resource: Resource, present_policy: Json | None = None) -> Json:
        return {
            "Policy": as_text(_with_others(resource.fields["policy"], present_policy)),
            "MessageRetentionPeriod": str(resource.fields["retention"]),
        }

    def create(self, resource: Resource) -> Json:
        attributes, tags = self._attributes(resource), resource.fields["tags"]
        # A queue's name stays blocked for 60 s after its deletion.
        reply = self.api.call("create_queue", _JUST_DELETED, QueueName=resource.name, Attributes=attributes, tags=tags)
        self._await_attributes(reply["QueueUrl"], attributes)
        return {"id": reply["QueueUrl"]}

    def _await_attributes(self, url: str, attributes: Json) -> None:
        """Until they show, the next run would write them again."""

        def are_shown() -> bool:
            reply = self.api.optional("get_queue_attributes", _NO_QUEUE, QueueUrl=url, AttributeNames=["All"])
            return _queue_fields(dig(reply, "Attributes", {})) == _queue_fields(attributes)

        with contextlib.suppress(TimedOut):
            wait_until(are_shown, "the queue to show its settings", _ATTRIBUTES_SHOW_WITHIN)

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        if "policy" in changed or "retention" in changed:
            attributes = self._attributes(resource, found.fields["policy"])
            self.api.call("set_queue_attributes", QueueUrl=found.outputs["id"], Attributes=attributes)
            self._await_attributes(found.outputs["id"], attributes)

    def add_tags(self, holder: str, tags: Mapping[str, str]) -> None:
        self.api.call("tag_queue", QueueUrl=holder, Tags=tags)

    def remove_tags(self, holder: str, keys: Iterable[str]) -> None:
        self.api.call("untag_queue", QueueUrl=holder, TagKeys=list(keys))

    def delete(self, found: Found) -> None:
        self.api.optional("delete_queue", _NO_QUEUE, QueueUrl=found.outputs["id"])

    def await_deleted(self, gone: Sequence[Found]) -> None:
        """It may show for another minute, and a run in that time would not make a new one."""
        wait_until(lambda: not self._locate(), "the queue to be deleted", _QUEUE_GOES_WITHIN)


def _queue_fields(attributes: Json) -> Json:
    return {
        "policy": canonical(json.loads(attributes.get("Policy") or "null")),
        "retention": int(attributes.get("MessageRetentionPeriod", 0)),
    }


def _with_others(wanted: Json, present: Json | None) -> Json:
    """Statements that others have added stay, as under kOps, and so does the ID that AWS's console gives a policy."""
    if not present:
        return wanted
    statements = present.get("Statement", [])
    listed = statements if isinstance(statements, list) else [statements]
    others = [statement for statement in listed if statement not in wanted["Statement"]]
    return {**present, **wanted, "Statement": canonical([*wanted["Statement"], *others])}


class EventRules(ClaimedKind):
    """Like kOps, it leaves alone the targets and tags that others add."""

    name = "event-rule"
    kops_names = ("EventBridgeRule", "EventBridgeTarget")
    service = "events"
    shares_tags = True

    def observe(self, scope: Scope) -> Iterable[Found]:
        prefix = event_rule_prefix(self.cluster)
        names = {prefix + event for event in EVENTS}

        def listing(cluster: str) -> list[Json]:
            return self.api.items("list_rules", "Rules", NamePrefix=None if cluster == EVERY_CLUSTER else prefix)

        rules = self.own_part(listing, lambda rule: [rule["Name"]], names)
        return filter(None, parallel(self._read, [rule for rule in rules if rule["Name"] in names]))

    def _read(self, rule: Json) -> Found | None:
        tagged = background(lambda: self.api.call("list_tags_for_resource", ResourceARN=rule["Arn"]))
        try:
            targets = self.api.items("list_targets_by_rule", "Targets", Rule=rule["Name"])
            tags = tags_of(tagged.result())
        except CloudError as error:
            if error.code not in _NO_RULE:
                raise
            return None  # a deleted one stays in the list for a moment
        queue = f":{queue_name(self.cluster)}"
        others = [target["Arn"] for target in targets if not target["Arn"].endswith(queue)]
        fields = {
            "pattern": json.loads(rule.get("EventPattern") or "null"),
            "state": rule["State"],
            "targets": sorted({target["Arn"] for target in targets}.difference(others)),
            "tags": tags,
        }
        outputs = {"id": rule["Arn"], "target_ids": [target["Id"] for target in targets]}
        keep = f"others have added targets to it: {', '.join(others)}" if others and not self.account.teardown else None
        return Found(rule["Name"], fields, outputs, self.owns(tags), keep=keep)

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        ours = [arn for arn in found.fields["targets"] if arn in resource.fields["targets"]]
        return super().compare(resource, replace(found, fields=found.fields | {"targets": ours}))

    def create(self, resource: Resource) -> Json:
        arn = self._put(resource)
        self._aim(resource)
        return {"id": arn}

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        if "pattern" in changed or "state" in changed:
            self._put(resource)
        if "targets" in changed:
            self._aim(resource, found.outputs["target_ids"])

    def _put(self, resource: Resource) -> str:
        fields = resource.fields
        # kops compares a pattern as text and never rewrites it, so with other spacing it would see a change for ever.
        colon = ":" if fields["pattern"].get("source") == ["aws.autoscaling"] else ": "
        reply = self.api.call(
            "put_rule",
            _BUSY,
            Name=resource.name,
            EventPattern=json.dumps(fields["pattern"], separators=(",", colon)),
            State=fields["state"],
            Tags=to_list(fields["tags"]),
        )
        return str(reply["RuleArn"])

    def _aim(self, resource: Resource, taken: Collection[str] = ()) -> None:
        """A target replaces the one that has its ID."""
        free = (identity for identity in map(str, itertools.count(1)) if identity not in taken)
        targets = [{"Id": next(free), "Arn": arn} for arn in resource.fields["targets"]]
        _change_targets(lambda: self.api.call("put_targets", _NO_RULE, Rule=resource.name, Targets=targets))

    def _remove_targets(self, found: Found) -> None:
        if ids := found.outputs["target_ids"]:
            _change_targets(lambda: self.api.optional("remove_targets", _NO_RULE, Rule=found.name, Ids=ids))

    def add_tags(self, holder: str, tags: Mapping[str, str]) -> None:
        self.api.call("tag_resource", _BUSY, ResourceARN=holder, Tags=to_list(tags))

    def remove_tags(self, holder: str, keys: Iterable[str]) -> None:
        self.api.call("untag_resource", _BUSY, ResourceARN=holder, TagKeys=list(keys))

    def delete(self, found: Found) -> None:
        self._remove_targets(found)
        has_targets = "ValidationException"  # until their removal shows
        not_yet = (*_BUSY, has_targets)
        self.api.optional("delete_rule", _NO_RULE, retry_on=not_yet, patience=_TARGETS_GO_WITHIN, Name=found.name)


def _change_targets(call: Callable[[], Json | None]) -> None:
    """EventBridge reports a target's failure inside a successful reply."""

    def attempt() -> None:
        for entry in dig(call(), "FailedEntries", ()):
            code = entry["ErrorCode"]
            raise CloudError(f"events target {entry['TargetId']}: {code}: {entry['ErrorMessage']}", code)

    persevere(attempt, lambda error: error.code in _BUSY)

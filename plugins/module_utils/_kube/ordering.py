"""The order in which objects are applied. Those of one stage go side by side."""

from __future__ import annotations

from collections.abc import Iterable

from .step import Step

_STAGES = (
    "Namespace",
    "CustomResourceDefinition",
    # What admission or a starting pod looks up.
    "ServiceAccount Role ClusterRole Secret ConfigMap LimitRange ResourceQuota NetworkPolicy PriorityClass RuntimeClass"
    " StorageClass IngressClass PersistentVolume",
    "RoleBinding ClusterRoleBinding PersistentVolumeClaim Service PodDisruptionBudget",
    "Pod ReplicationController ReplicaSet Deployment StatefulSet DaemonSet Job CronJob",
    # After the workloads that serve them, and before the custom resources that they judge.
    "APIService MutatingWebhookConfiguration ValidatingWebhookConfiguration",
)
_STAGE_OF = {kind: number for number, kinds in enumerate(_STAGES) for kind in kinds.split()}


def in_stages(steps: Iterable[Step]) -> list[list[Step]]:
    stages: list[list[Step]] = [[] for _number in range(len(_STAGES) + 1)]
    for step in steps:
        stages[_STAGE_OF.get(step.kind, -1) if step.is_built_in else -1].append(step)
    return [stage for stage in stages if stage]

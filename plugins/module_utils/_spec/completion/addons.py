"""The settings of add-ons that are not part of the network."""

from __future__ import annotations

from ..._common.data import Json
from ..cluster import Cluster
from .rules import Facts, when


def cluster_autoscaler(cluster: Cluster, facts: Facts) -> Json:
    if not cluster.get("clusterAutoscaler.enabled"):
        return {}
    return {
        "clusterAutoscaler": {
            "image": f"registry.k8s.io/autoscaling/cluster-autoscaler:{cluster.for_kubernetes('cluster-autoscaler')}",
            "expander": "random",
            "createPriorityExpanderConfig": when(cluster.get("clusterAutoscaler.expander") == "priority", True),
            "awsUseStaticInstanceList": False,
            "balanceSimilarNodeGroups": False,
            "emitPerNodegroupMetrics": False,
            "ignoreDaemonSetsUtilization": False,
            "maxNodeProvisionTime": "15m0s",
            "newPodScaleUpDelay": "0s",
            "scaleDownDelayAfterAdd": "10m0s",
            "scaleDownUnneededTime": "10m0s",
            "scaleDownUnreadyTime": "20m0s",
            "scaleDownUtilizationThreshold": "0.5",
            "skipNodesWithCustomControllerPods": True,
            "skipNodesWithLocalStorage": True,
            "skipNodesWithSystemPods": True,
        }
    }


def termination_handler(cluster: Cluster, facts: Facts) -> Json:
    if (
        cluster.cloud != "aws"
        or cluster.get("karpenter.enabled")
        or not cluster.get("nodeTerminationHandler.enabled", True)
    ):
        return {}
    return {
        "nodeTerminationHandler": {
            "enabled": True,
            "version": cluster.release.versions["termination-handler"],
            "cpuRequest": "50m",
            "deleteSQSMsgIfNodeNotFound": False,
            "enableOutOfServiceTaint": False,
            "enableRebalanceDraining": False,
            "enableRebalanceMonitoring": False,
            "enableScheduledEventDraining": True,
            "enableSpotInterruptionDraining": True,
            "excludeFromLoadBalancers": True,
            "managedASGTag": "aws-node-termination-handler/managed",
            "memoryRequest": "64Mi",
            "podTerminationGracePeriod": -1,
            "prometheusEnable": False,
            "taintNode": False,
        }
    }


def problem_detector(cluster: Cluster, facts: Facts) -> Json:
    defaults = {
        "enabled": False,
        "image": cluster.release.images["node-problem-detector"],
        "cpuRequest": "20m",
        "memoryLimit": "100Mi",
        "memoryRequest": "100Mi",
    }
    return {"nodeProblemDetector": when(cluster.has("nodeProblemDetector"), defaults)}


def karpenter(cluster: Cluster, facts: Facts) -> Json:
    defaults = {"image": cluster.release.images["karpenter"], "logEncoding": "console", "logLevel": "debug"}
    return {"karpenter": when(cluster.has("karpenter"), defaults)}

"""Ways to make a cluster unhealthy. Each generator breaks it, yields words of the evidence, and mends it."""

import datetime
from unittest import mock

from ansible_collections.kopsible.kops.plugins.module_utils._openstack import api
from ansible_collections.kopsible.kops.plugins.module_utils._operations.access import open_access
from ansible_collections.kopsible.kops.plugins.module_utils._operations.task import Task
from ansible_collections.kopsible.kops.plugins.module_utils._operations.workspace import Workspace
from ansible_collections.kopsible.kops.plugins.module_utils._pki import certificates
from ansible_collections.kopsible.kops.plugins.module_utils._pki.keyset import Keyset
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_diagnosis_info, kops_status_info

from .gce import Google
from .life_cycle import CLOUDS
from .manifests import NAME
from .openstack import Project
from .runs import run_here
from .sandbox import eventually

PODS = "/api/v1/namespaces/kube-system/pods"
WORKER_CONFIG = "igconfig/node/nodes/nodeupconfig.yaml"


class Patient:
    def __init__(self, sandbox, cloud, name=NAME, **spec):
        self.sandbox, self.cloud, self.name, self.store = sandbox, cloud, name, CLOUDS[cloud].store
        applied = self.run(kops_cluster, definition=CLOUDS[cloud].manifest(name=name, **spec))
        assert not applied.get("failed"), applied["msg"]
        self.access = open_access(Workspace(Task(mock=True, state_store=self.store)), name)

    def run(self, module, **options):
        return run_here(module, name=self.name, state_store=self.store, **options)

    def diagnose(self, **options):
        return self.run(kops_diagnosis_info, **options)

    def apply(self):
        return self.run(kops_cluster)

    def await_health(self):
        waited = self.run(kops_status_info, wait=True, wait_timeout=240)
        assert not waited.get("failed"), waited["msg"]

    def instance(self, group):
        return self.access.fleet.groups()[group].instances[0]

    def replace(self, group):
        self.access.fleet.terminate(self.instance(group))
        if not self.access.fleet.heals:
            self.apply()

    def await_node(self, state):
        eventually(lambda: state in self.sandbox.control("clusters")[self.name]["nodes"].values())

    def file(self, path):
        """Its content, and a function that writes or, given None, deletes it."""
        url = f"{self.store}/{self.name}/{path}"
        store = self.access.workspace.stores.of(url)
        return store.read(url).data, lambda data: store.delete([url]) if data is None else store.write(url, data)

    def add_pod(self, name, annotations=None, **spec):
        spec |= {"containers": [{"name": "main", "image": "example"}], "priorityClassName": "system-cluster-critical"}
        return self.access.client.request(
            "POST", PODS, {"metadata": {"name": name, "annotations": annotations}, "spec": spec}
        )


def launch_failed(patient):
    patient.sandbox.control("fail_launches", cluster=NAME, group="nodes", cause="quota")
    patient.replace("nodes")
    yield {"aws": "vCPU limit", "gce": "QUOTA_EXCEEDED", "openstack": "quota"}[patient.cloud]
    patient.sandbox.control("fail_launches", cluster=NAME, group="nodes", cause=None)
    if patient.cloud == "openstack":
        patient.apply()


def boot_config_mismatch(patient):
    config, write = patient.file(WORKER_CONFIG)
    patient.sandbox.control("settings", boot_time=3)
    patient.replace("nodes")
    write(config + b"# edited by hand\n")
    patient.await_node("refused")
    patient.sandbox.control("settings", boot_time=0)
    yield "hash mismatch" if patient.cloud == "openstack" else "NodeupConfigHash"
    write(config)


def boot_failed(patient):
    patient.sandbox.control("spoil_nodes", cluster=NAME, group="nodes")
    patient.replace("nodes")
    patient.await_node("refused")
    yield "got error running nodeup"
    patient.replace("nodes")


def route_missing(patient):
    if patient.cloud == "aws":
        ec2 = patient.sandbox.aws("ec2")
        tables = ec2.describe_route_tables()["RouteTables"]
        (table,) = (each for each in tables if any("NatGatewayId" in route for route in each["Routes"]))
        ec2.delete_route(RouteTableId=table["RouteTableId"], DestinationCidrBlock="0.0.0.0/0")
        yield "0.0.0.0/0 does not exist"
    elif patient.cloud == "gce":
        google = Google()
        (router,) = google.named("routers").values()
        google.compute.delete(router["selfLink"])
        yield router["name"]
    else:
        project = Project()
        (router,), subnets = project.listed(api.ROUTERS), project.listed(api.SUBNETS)
        for address in project.listed(api.FLOATING_IPS):
            project.update(api.FLOATING_IPS, address["id"], {"port_id": None})
        own, *_others = (subnet for subnet in subnets if subnet["name"].endswith(NAME))
        project.call("PUT", "network", f"routers/{router['id']}/remove_router_interface", {"subnet_id": own["id"]})
        yield "router-interface"
    patient.apply()


def firewall_rule_missing(patient):
    if patient.cloud == "aws":
        ec2 = patient.sandbox.aws("ec2")
        rule, *_others = (
            each for each in ec2.describe_security_group_rules()["SecurityGroupRules"] if each.get("ToPort") == 3988
        )
        ec2.revoke_security_group_ingress(GroupId=rule["GroupId"], SecurityGroupRuleIds=[rule["SecurityGroupRuleId"]])
        yield "tcp 3988"
    elif patient.cloud == "gce":
        google = Google()
        google.compute.delete(google.link("firewalls", "lb-health-checks-test-k8s-local"))
        assert "UNHEALTHY" in patient.diagnose()["findings"][1]["evidence"][0]
        yield "lb-health-checks"
    else:
        project = Project()
        rule, *_others = (each for each in project.listed(api.RULES) if each["port_range_min"] == 3988)
        project.delete(api.RULES, rule["id"])
        yield "3988"
    patient.apply()


def load_balancer_broken(patient):
    if patient.cloud == "aws":
        elb = patient.sandbox.aws("elbv2")
        (balancer,) = elb.describe_load_balancers()["LoadBalancers"]
        listeners = elb.describe_listeners(LoadBalancerArn=balancer["LoadBalancerArn"])["Listeners"]
        elb.delete_listener(ListenerArn=listeners[-1]["ListenerArn"])
        yield "listener"
    elif patient.cloud == "gce":
        google = Google()
        google.compute.delete(google.link("forwardingRules", "kops-controller-a-test-k8s-local"))
        yield "forwarding-rule"
    else:
        project = Project()
        project.delete(api.MONITORS, project.listed(api.MONITORS)[0]["id"])
        eventually(lambda: not project.listed(api.MONITORS))
        yield "health-monitor"
    patient.apply()


def load_balancer_unhealthy(patient):
    server = patient.instance("control-a")
    patient.access.fleet.leave_load_balancers(server)
    yield "has no target"
    patient.access.fleet.join_load_balancers(server)


def permission_missing(patient):
    patient.sandbox.aws("iam").delete_role_policy(RoleName=f"masters.{NAME}", PolicyName=f"masters.{NAME}")
    yield f"masters.{NAME} differs from the stored spec in policies"
    patient.apply()


def etcd_volume_not_attached(patient):
    ec2 = patient.sandbox.aws("ec2")
    (volume,) = ec2.describe_volumes(Filters=[{"Name": "tag-key", "Values": ["k8s.io/etcd/main"]}])["Volumes"]
    ec2.detach_volume(VolumeId=volume["VolumeId"], InstanceId=patient.instance("control-a").id)
    yield f"a.etcd-main.{NAME} is not attached"
    patient.replace("control-a")


def certificate_expired(patient):
    stored, write = patient.file("pki/private/etcd-peers-ca-main/keyset.yaml")
    with mock.patch.object(certificates, "_CA_LIFETIME", datetime.timedelta(seconds=-1)):
        expired = certificates.create_ca("etcd-peers-ca-main")
    keyset = Keyset.parse("etcd-peers-ca-main", stored)
    item = type(keyset.primary)(keyset.primary_id, expired.certificate, expired.private_key)
    write(Keyset(keyset.name, (item,), item.id).render())
    yield "etcd-peers-ca-main expired on"
    write(stored)


def keys_lost(patient):
    stored, write = patient.file("pki/private/kubernetes-ca/keyset.yaml")
    write(None)
    yield "kubernetes-ca is not in the state store"
    write(stored)


def pod_pending(patient):
    patient.add_pod("choosy", nodeSelector={"no": "such"})
    eventually(lambda: patient.access.client.items("/api/v1/events", fields="reason=FailedScheduling"))
    yield "event FailedScheduling: 0/2 nodes are available"
    patient.access.client.delete(f"{PODS}/choosy")


def pod_crashing(patient):
    client = patient.access.client
    patient.add_pod("greedy", {"sandbox.kopsible.io/unhealthy": "true"})
    (container,) = eventually(lambda: client.get(f"{PODS}/greedy")["status"].get("containerStatuses"))
    container |= {
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}},
        "restartCount": 7,
    }
    client.patch(f"{PODS}/greedy/status", {"status": {"containerStatuses": [container]}})
    yield "ended with code 137, after 7 restarts: OOMKilled"
    client.delete(f"{PODS}/greedy")


def etcd_unhealthy(patient):
    patient.sandbox.control("spoil_nodes", cluster=NAME, group="control-a", how="unhealthy_etcd")
    patient.replace("control-a")
    eventually(lambda: "is not healthy" in str(patient.run(kops_status_info)["failures"]))
    yield "etcd member main/a"
    patient.replace("control-a")


def etcd_volume_missing(patient):
    """Only a restore mends this one."""
    patient.sandbox.control("lose_etcd_volumes", cluster=NAME)
    eventually(lambda: patient.run(kops_status_info)["failures"])
    yield "main/a does not exist"

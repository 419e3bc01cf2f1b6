"""AWS: moto behind the real host names."""

from __future__ import annotations

import base64
import functools
import os
from collections.abc import Iterator, Mapping
from typing import Any

from moto.autoscaling.models import autoscaling_backends
from moto.core import DEFAULT_ACCOUNT_ID
from moto.ec2.models import ec2_backends
from moto.elb.models import elb_backends
from moto.elbv2.models import elbv2_backends
from moto.moto_api._internal.models import moto_api_backend
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from moto.s3.models import FakeKey, s3_backends
from werkzeug.test import EnvironBuilder, run_wsgi_app

from ..cloud import Call, Cloud, EtcdVolume, LaunchFault, Machine, Quirks, Refusal, etcd_volumes_by_tags
from ..messages import Request, Response

# Importing these corrects moto.
from . import autoscaling, corrections, images, managed_policies, repeats, shortcuts, wire  # noqa: F401  # pylint: disable=unused-import
from .activities import staged
from .etcd_attachments import attach_free_volumes
from .lag import NewResources
from .limits import excess
from .pages import one_item_page

_MOTO = DomainDispatcherApplication(create_backend_app)
_MOTO.get_backend_for_host = functools.cache(_MOTO.get_backend_for_host)  # it lists a folder each time


def _ask_moto(request: Request) -> Response:
    path, _mark, query = request.target.partition("?")
    headers = {**request.headers, "content-length": str(len(request.body))}
    builder = EnvironBuilder(path, f"https://{request.host}", query, request.method, headers=headers, data=request.body)
    body, status, reply_headers = run_wsgi_app(_MOTO, builder.get_environ(), buffered=True)
    return Response(int(status.split()[0]), b"".join(body), dict(reply_headers))


def _regions_in_use(backends: Any) -> Iterator[Any]:
    for account in list(backends.values()):
        yield from list(account.values())


def _machine(instance: Any) -> Machine:
    zone = instance.placement.zone
    return Machine(
        id=instance.id,
        node_name=instance.id,
        provider_id=f"aws:///{zone}/{instance.id}",
        user_data=base64.b64decode(str(instance.user_data or "")),
        private_address=instance.private_ip_address,
        public_address=instance.public_ip,
        labels={
            "topology.kubernetes.io/region": instance.ec2_backend.region_name,
            "topology.kubernetes.io/zone": zone,
            "node.kubernetes.io/instance-type": instance.instance_type,
            "kubernetes.io/arch": "arm64" if instance.architecture == "arm64" else "amd64",
        },
    )


class Aws(Cloud):
    def __init__(self) -> None:
        os.environ["MOTO_EC2_LOAD_DEFAULT_AMIS"] = "false"  # a second for each region, and any name is found anyway
        moto_api_backend.reset()
        self._s3 = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
        self._new_resources = NewResources()
        self._replies_by_token: dict[tuple[str, str], Response] = {}

    def describe(self, request: Request) -> Call:
        return wire.describe(request)

    def refusal(self, request: Request, reason: Refusal) -> Response:
        return wire.refusal(request, reason)

    def answer(self, request: Request, quirks: Quirks) -> Response:
        if download := shortcuts.plain_download(self._s3, request):
            return download
        if not quirks.one_item_pages and (listing := shortcuts.plain_listing(self._s3, request)):
            return listing
        if message := excess(request):
            return wire.error(request, 400, "ValidationError", message)
        ask = functools.partial(self._new_resources.hidden_for, quirks.lag, self._once) if quirks.lag else self._once
        return one_item_page(ask, request) if quirks.one_item_pages else ask(request)

    def _once(self, request: Request) -> Response:
        """A repeated request with the same client token has no second effect."""
        form = wire.form(request)
        if "ClientToken" not in form:
            return _ask_moto(request)
        key = (form["Action"], form["ClientToken"])
        response = self._replies_by_token.get(key) or _ask_moto(request)
        if response.status == 200:
            self._replies_by_token[key] = response
        return response

    def create_bucket(self, name: str) -> None:
        if name not in s3_backends.bucket_accounts:
            self._s3.create_bucket(name, "us-east-1")

    def read(self, bucket: str, key: str) -> bytes | None:
        found = self._s3.get_object(bucket, key) if bucket in s3_backends.bucket_accounts else None
        return None if found is None else bytes(found.value)

    def keys(self, bucket: str) -> list[str]:
        stored = self._s3.get_bucket(bucket).keys if bucket in s3_backends.bucket_accounts else {}
        return [key for key in stored if isinstance(stored[key], FakeKey)]  # and not the marker of a deleted one

    def write(self, bucket: str, key: str, data: bytes) -> None:
        self._s3.put_object(bucket, key, data)

    def delete(self, bucket: str, key: str) -> None:
        self._s3.delete_object(bucket, key)

    def etcd_volumes(self, cluster_name: str) -> list[EtcdVolume]:
        found = []
        for ec2 in _regions_in_use(ec2_backends):
            for volume_id in ec2.volumes:
                if f"kubernetes.io/cluster/{cluster_name}" in (tags := ec2.tags.get(volume_id, {})):
                    found += etcd_volumes_by_tags(volume_id, tags)
        return found

    def destroy_volume(self, volume_id: str) -> None:
        for ec2 in _regions_in_use(ec2_backends):
            ec2.volumes.pop(volume_id, None)

    def fail_launches(self, faults: Mapping[tuple[str, str], LaunchFault]) -> None:
        staged.clear()
        staged.update(faults)
        for backend in _regions_in_use(autoscaling_backends):
            for group in backend.autoscaling_groups.values():
                autoscaling.retry_launch(group)

    def machines(self) -> list[Machine]:
        """It is asked only while instances boot."""
        for ec2 in _regions_in_use(ec2_backends):
            attach_free_volumes(ec2)
        instances = (instance for ec2 in _regions_in_use(ec2_backends) for instance in ec2.all_instances())
        return [_machine(i) for i in instances if i.state == "running" and not autoscaling.is_warm(i)]

    def api_hosts(self, cluster_name: str) -> set[str]:
        hosts = set()
        for backend in _regions_in_use(elbv2_backends):
            for arn, balancer in backend.load_balancers.items():
                if backend.tagging_service.get_tag_dict_for_resource(arn).get("KubernetesCluster") == cluster_name:
                    hosts |= {balancer.dns_name, *(interface.private_ip_address for interface in balancer.interfaces)}
        for backend in _regions_in_use(elb_backends):
            balancers = backend.load_balancers.values()
            hosts |= {b.dns_name for b in balancers if b.tags.get("KubernetesCluster") == cluster_name}
        return hosts

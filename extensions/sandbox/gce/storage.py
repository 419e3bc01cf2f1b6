"""Cloud Storage's JSON API."""

from __future__ import annotations

import base64
import re
import time
from dataclasses import dataclass, field

from ..emulation import Failure, Json, md5, merged, names_under, timestamp
from ..messages import Request, Response
from .credentials import PROJECT
from .discovery import invalid, required
from .iam import Iam, Policy
from .wire import Ask, Handlers, project_number

_STALE = (412, "conditionNotMet", "At least one of the pre-conditions you specified did not hold.")
_PUBLIC = {"allUsers", "allAuthenticatedUsers"}
_ACCESS_LISTS = ("acl", "defaultObjectAcl")


@dataclass
class Bucket:
    settings: Json
    policy: Policy
    objects: dict[str, tuple[Json, bytes]] = field(default_factory=dict)
    # What versioning has kept, by name and generation.
    earlier: dict[tuple[str, str], tuple[Json, bytes]] = field(default_factory=dict)

    @property
    def is_uniform(self) -> bool:
        return bool(self.settings["iamConfiguration"]["uniformBucketLevelAccess"]["enabled"])

    def check_readers(self, readers: set[str]) -> None:
        if readers & _PUBLIC and self.settings["iamConfiguration"]["publicAccessPrevention"] == "enforced":
            raise Failure(412, "conditionNotMet", "Public members are not allowed, as public access is prevented.")

    def check_access_list(self, acl: list[Json] | None) -> None:
        if acl and self.is_uniform:
            raise Failure(400, "invalid", "Cannot use a legacy ACL when uniform bucket-level access is enabled.")
        self.check_readers({entry.get("entity", "") for entry in acl or ()})

    def retire(self, name: str) -> None:
        if (old := self.objects.pop(name, None)) and self.settings.get("versioning", {}).get("enabled"):
            self.earlier[name, old[0]["generation"]] = (old[0] | {"timeDeleted": timestamp()}, old[1])

    def shown(self, item: Json, ask: Ask) -> Json:
        with_lists = ask.query.get("projection") == "full" and not self.is_uniform
        return item if with_lists else {name: value for name, value in item.items() if name not in _ACCESS_LISTS}


def upload_parts(request: Request) -> tuple[bytes, bytes]:
    """An upload's metadata and data."""
    kind = request.query.get("uploadType")
    if kind == "media":
        return b"", request.body
    boundary = re.search(r'multipart/related;.*boundary="?([^";]+)', request.headers.get("content-type", ""))
    if kind != "multipart" or not boundary:
        raise invalid("uploadType", kind, "The sandbox takes media and multipart/related uploads")
    parts = (b"\r\n" + request.body).split(f"\r\n--{boundary[1]}".encode())[1:-1]
    if len(parts) != 2:
        raise Failure(400, "invalid", "A multipart upload must have two parts.")
    return parts[0].partition(b"\r\n\r\n")[2], parts[1].partition(b"\r\n\r\n")[2]


def _check_conditions(ask: Ask, item: Json) -> None:
    for name in ("Generation", "Metageneration"):
        actual = item.get(name.lower(), "0")
        if ask.query.get(f"if{name}Match", actual) != actual:
            raise Failure(*_STALE)
        if ask.query.get(f"if{name}NotMatch") == actual:
            raise Failure(304, "notModified", "")


def _patched(item: Json, patch: Json) -> Json:
    return merged(item, patch) | {"metageneration": str(int(item["metageneration"]) + 1), "updated": timestamp()}


class Storage:
    def __init__(self, iam: Iam) -> None:
        self._iam = iam
        self.buckets: dict[str, Bucket] = {}
        self._generation = 0
        self.handlers: Handlers = {
            "storage.buckets.insert": self._insert_bucket,
            "storage.buckets.get": lambda ask: self._bucket(ask).shown(self._bucket(ask).settings, ask),
            "storage.buckets.list": self._list_buckets,
            "storage.buckets.patch": self._patch_bucket,
            "storage.buckets.delete": self._delete_bucket,
            "storage.buckets.getIamPolicy": self._get_policy,
            "storage.buckets.setIamPolicy": self._set_policy,
            "storage.objects.insert": self._insert,
            "storage.objects.get": self._get,
            "storage.objects.list": self._list,
            "storage.objects.patch": self._patch,
            "storage.objects.update": self._patch,
            "storage.objects.delete": self._delete,
            "storage.objectAccessControls.list": lambda ask: {"items": self._object(ask)[0]["acl"]},
            "storage.objectAccessControls.insert": self._set_access,
            "storage.objectAccessControls.update": self._set_access,
            "storage.objectAccessControls.delete": self._drop_access,
        }

    def add_bucket(self, given: Json, project: str = PROJECT) -> Bucket:
        name, number = given["name"], project_number(project)
        teams = {"owners": "OWNER", "editors": "OWNER", "viewers": "READER"}
        acl = [{"entity": f"project-{team}-{number}", "role": role} for team, role in teams.items()]
        defaults = {
            "kind": "storage#bucket",
            "id": name,
            "projectNumber": number,
            "metageneration": "1",
            "storageClass": "STANDARD",
            "iamConfiguration": {"uniformBucketLevelAccess": {"enabled": False}, "publicAccessPrevention": "inherited"},
            "softDeletePolicy": {"retentionDurationSeconds": "604800"},
            **dict.fromkeys(_ACCESS_LISTS, acl),
            **dict.fromkeys(("timeCreated", "updated"), timestamp()),
        }
        policy = Policy({"role": "roles/storage.legacyBucketOwner", "members": [f"projectOwner:{project}"]})
        self._iam.policies[f"buckets/{name}"] = policy
        settings = merged(defaults, given) | {"location": (given.get("location") or "US").upper()}
        self.buckets[name] = Bucket(settings, policy)
        return self.buckets[name]

    def public_object(self, bucket_name: str, key: str) -> bytes | None:
        if not (bucket := self.buckets.get(bucket_name)) or key not in bucket.objects:
            return None
        item, data = bucket.objects[key]
        listed = () if bucket.is_uniform else (entry["entity"] for entry in item.get("acl", ()))
        return data if "allUsers" in {*bucket.policy.members(), *listed} else None

    def _bucket(self, ask: Ask) -> Bucket:
        if ask.arguments["bucket"] not in self.buckets:
            raise Failure(404, "notFound", "The specified bucket does not exist.")
        return self.buckets[ask.arguments["bucket"]]

    def _insert_bucket(self, ask: Ask) -> Json:
        name = ask.body["name"]
        if not re.fullmatch(r"(?!goog)[a-z0-9][-_.a-z0-9]{1,61}[a-z0-9]", name):
            raise Failure(400, "invalid", f"Invalid bucket name: '{name}'")
        if name in self.buckets:
            raise Failure(409, "conflict", "Your previous request to create the named bucket succeeded.")
        bucket = self.add_bucket(ask.body, ask.query["project"])
        return bucket.shown(bucket.settings, ask)

    def _list_buckets(self, ask: Ask) -> Json:
        number = project_number(ask.query["project"])
        own = (name for name, bucket in self.buckets.items() if bucket.settings["projectNumber"] == number)
        names, more = ask.page(names_under(own, ask.query.get("prefix", ""), ""), 1000)
        items = [bucket.shown(bucket.settings, ask) for bucket in map(self.buckets.__getitem__, names)]
        return {"kind": "storage#buckets", "items": items, **more}

    def _patch_bucket(self, ask: Ask) -> Json:
        bucket = self._bucket(ask)
        _check_conditions(ask, bucket.settings)
        fixed = {name: bucket.settings[name] for name in ("name", "location")}
        bucket.settings = _patched(bucket.settings, ask.body | fixed)
        return bucket.shown(bucket.settings, ask)

    def _delete_bucket(self, ask: Ask) -> Response:
        bucket = self._bucket(ask)
        _check_conditions(ask, bucket.settings)
        if bucket.objects or bucket.earlier:
            raise Failure(409, "conflict", "The bucket you tried to delete is not empty.")
        del self.buckets[ask.arguments["bucket"]]
        return Response(204)

    def _get_policy(self, ask: Ask) -> Json:
        version = int(ask.query.get("optionsRequestedPolicyVersion", 1))
        return {"kind": "storage#policy", **self._bucket(ask).policy.shown(version)}

    def _set_policy(self, ask: Ask) -> Json:
        bucket = self._bucket(ask)
        bucket.check_readers({member for each in ask.body.get("bindings", ()) for member in each.get("members", ())})
        return {"kind": "storage#policy", **self._iam.write(bucket.policy, ask.body, Failure(*_STALE))}

    def _insert(self, ask: Ask) -> Json:
        bucket, name = self._bucket(ask), ask.query.get("name") or ask.body.get("name")
        if not name:
            raise required("name")
        checksum = base64.b64encode(md5(ask.media)).decode()
        if ask.body.get("md5Hash", checksum) != checksum:
            raise Failure(400, "invalid", "Provided MD5 hash doesn't match calculated MD5 hash.")
        public = [{"entity": "allUsers", "role": "READER"}] if ask.query.get("predefinedAcl") == "publicRead" else None
        acl = ask.body.get("acl") or public
        bucket.check_access_list(acl)
        _check_conditions(ask, bucket.objects.get(name, ({}, b""))[0])
        return bucket.shown(self.put(bucket, name, ask.media, ask.body | {"acl": acl}), ask)

    def put(self, bucket: Bucket, name: str, data: bytes, given: Json) -> Json:
        self._generation = max(self._generation + 1, time.time_ns() // 1000)
        item = {
            "contentType": "application/octet-stream",
            **given,
            "kind": "storage#object",
            "name": name,
            "bucket": bucket.settings["name"],
            "generation": str(self._generation),
            "metageneration": "1",
            "size": str(len(data)),
            "md5Hash": base64.b64encode(md5(data)).decode(),
            "acl": given.get("acl") or bucket.settings.get("defaultObjectAcl", []),
            **dict.fromkeys(("timeCreated", "updated"), timestamp()[:-4] + "Z"),
        }
        bucket.retire(name)
        bucket.objects[name] = (item, data)
        return item

    def _object(self, ask: Ask) -> tuple[Json, bytes]:
        bucket, name = self._bucket(ask), ask.arguments["object"]
        found = bucket.objects.get(name)
        if (generation := ask.query.get("generation")) and not (found and found[0]["generation"] == generation):
            found = bucket.earlier.get((name, generation))
        if not found:
            raise Failure(404, "notFound", f"No such object: {bucket.settings['name']}/{name}")
        _check_conditions(ask, found[0])
        return found

    def _get(self, ask: Ask) -> Json | Response:
        item, data = self._object(ask)
        if ask.query.get("alt") != "media":
            return self._bucket(ask).shown(item, ask)
        headers = {f"x-goog-{name}": item[name] for name in ("generation", "metageneration")}
        return Response(200, data, headers | {"content-type": item["contentType"]})

    def _patch(self, ask: Ask) -> Json:
        bucket, item = self._bucket(ask), self._object(ask)[0]
        bucket.check_access_list(ask.body.get("acl"))
        item.update(_patched(item, ask.body), **({"acl": []} if ask.query.get("predefinedAcl") == "private" else {}))
        return bucket.shown(item, ask)

    def _set_access(self, ask: Ask) -> Json:
        entry = {"entity": ask.arguments.get("entity") or ask.body["entity"], "role": ask.body["role"]}
        self._bucket(ask).check_access_list([entry])
        item = self._object(ask)[0]
        item["acl"] = [*(each for each in item["acl"] if each["entity"] != entry["entity"]), entry]
        return entry

    def _drop_access(self, ask: Ask) -> Response:
        item = self._object(ask)[0]
        item["acl"] = [each for each in item["acl"] if each["entity"] != ask.arguments["entity"]]
        return Response(204)

    def _delete(self, ask: Ask) -> Response:
        bucket, item = self._bucket(ask), self._object(ask)[0]
        if "generation" not in ask.query:
            bucket.retire(item["name"])
        elif not bucket.earlier.pop((item["name"], item["generation"]), None):
            del bucket.objects[item["name"]]
        return Response(204)

    def _list(self, ask: Ask) -> Json:
        bucket, prefix, delimiter = self._bucket(ask), ask.query.get("prefix", ""), ask.query.get("delimiter", "")
        earlier = bucket.earlier.values() if ask.query.get("versions", "").lower() == "true" else ()
        versions: dict[str, list[Json]] = {}
        for item, _data in (*earlier, *bucket.objects.values()):
            versions.setdefault(item["name"], []).append(item)
        names, more = ask.page(names_under(versions, prefix, delimiter), 1000)
        folders = {name for name in names if delimiter and name[len(prefix) :].endswith(delimiter)}
        items = [bucket.shown(item, ask) for name in names if name not in folders for item in versions[name]]
        return {"kind": "storage#objects", "items": items, "prefixes": sorted(folders), **more}

breaking_changes:
  - >-
    kops_cluster - on a stored cluster, the short form changes only what it names. An option that is omitted or
    null keeps its stored value, and so does a field that has left ``set``. To return an option to its default,
    name the default, such as ``topology: public``, or put its field into ``unset``, such as ``unset: [cloudLabels]``.
    For a field of a group, such as ``rootVolumeSize``, use ``unset`` of ``kops_instance_group``.
  - >-
    kops_cluster - a short form that leaves no place for a stored group, such as ``bastion: false`` or fewer ``zones``,
    is refused. Add ``purge_instance_groups: true``, or remove the group first with ``kops_instance_group``.
  - >-
    kops_cluster - ``state: absent`` is refused with an empty or partial description, such as ``instance_groups: []``,
    a part of a ``spec``, or short-form options without all ``zones``. Give just ``name``, or the whole cluster.
  - >-
    kops_cluster - ``unset`` refuses a list's entry that has others after it, since each run would remove one more.
    Give the whole list in ``set``.
  - >-
    kops_instance_group - an empty ``subnets`` or ``zones`` keeps the stored value. Use ``unset`` to clear it.
  - >-
    The keys ``rootVolume`` of a group, ``serviceOIDCProvider`` of a cluster, and ``type``, ``volumeIops``,
    ``volumeSize`` and ``volumeThroughput`` of an etcd cluster are refused, with the right field named. They never had
    an effect, so remove them to keep the cluster as it is.
minor_changes:
  - kops_cluster - on a stored cluster, ``name`` with any short-form option, such as ``set``, needs no ``zones``.
  - kops_instance_group - ``set`` and ``unset`` change single fields of a group.
  - A manifest may be wrapped in a ``List``, as kubectl prints it.
  - >-
    A key that kOps had ignored for its spelling, and that now changes the cluster, is listed as the risk
    ``ignored-key-honoured``.
bugfixes:
  - An additional object whose ``metadata`` or ``labels`` is no mapping is refused, with the document named.
  - kops_cluster - a partial ``spec`` gets one error, which points to ``set``.

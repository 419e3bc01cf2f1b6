"""A program that plays OpenTofu: it prints a given plan, and records how it was called."""

import json


class FakeTofu:
    """Each step is an action and an address."""

    def __init__(self, folder, *steps):
        folder.mkdir()
        self.folder, self.binary = folder, str(folder / "tofu")
        changes = (
            {"action": action, "resource": {"addr": address, "resource_type": address.partition(".")[0]}}
            for action, address in steps
        )
        (folder / "plan").write_text(
            "".join(json.dumps({"type": "planned_change", "change": each}) + "\n" for each in changes)
        )
        (folder / "calls").touch()
        (folder / "tofu").write_text(f'#!/bin/sh\necho "$@" >>{folder}/calls\n[ "$1" != plan ] || cat {folder}/plan\n')
        (folder / "tofu").chmod(0o755)

    @property
    def calls(self):
        return [line.split() for line in (self.folder / "calls").read_text().splitlines()]

    @property
    def has_applied(self):
        return any(call[0] == "apply" for call in self.calls)

"""Reads manifests from the controller's files, folders and templates."""

from __future__ import annotations

from .action import OperationAction

# isort: split
import os
from collections.abc import Iterator
from pathlib import Path

from ansible import template as templating
from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils._common.data import Json
from ..module_utils._kube.documents import FILE

_SUFFIXES = (".yaml", ".yml", ".json")


class _FilesAction(OperationAction):
    def _templates(self, given: object, task_vars: Json, recursive: bool = False) -> list[tuple[str, str]]:
        """Each one's path and rendered text."""
        paths = self._paths(given, "templates", (*_SUFFIXES, ".j2"), recursive)
        return [(path, self._rendered(path, task_vars)) for path in paths]

    def _paths(self, given: object, folder: str, suffixes: tuple[str, ...], recursive: bool) -> Iterator[str]:
        for name in given if isinstance(given, list) else [] if given is None else [given]:
            if not isinstance(name, str) or not name.strip():
                raise AnsibleActionFail("src and template take paths, and one is empty or is no text. Correct it.")
            path = Path(self._find_needle(folder, os.path.expanduser(name)))
            found = list(_files_in(path, suffixes, recursive)) if path.is_dir() else [str(path)]
            if not found:
                raise AnsibleActionFail(f"{path} has no file that ends in {', '.join(suffixes)}. Check the path.")
            yield from found

    def _rendered(self, path: str, task_vars: Json) -> str:
        """Always text: the lookup of older Ansible versions would turn what looks like JSON into data."""
        text = self.read_text(path)
        roots = [*task_vars.get("ansible_search_path", ()), self._loader.get_basedir(), os.path.dirname(path)]
        search = [place for root in roots for place in (os.path.join(root, "templates"), root)]
        templar = self._templar.copy_with_new_env(searchpath=search, available_variables=task_vars)
        try:
            if hasattr(templating, "trust_as_template"):  # ansible-core 2.19 and newer
                return str(templar.template(templating.trust_as_template(text), escape_backslashes=False) or "")
            return str(templar.do_template(text, escape_backslashes=False, convert_data=False) or "")
        except AnsibleError as error:
            # Ansible quotes the whole template, and it may hold a Secret.
            cause = str(error).replace(text.strip(), "...")
        raise AnsibleActionFail(f"Failed to render {path}: {cause}")


class KubernetesManifestAction(_FilesAction):
    def arguments(self, task_vars: Json) -> Json:
        arguments = super().arguments(task_vars)
        recursive = boolean(arguments.get("recursive"), strict=False)
        sources = self._paths(arguments.get("src"), "files", _SUFFIXES, recursive)
        texts = [(path, self.read_text(path)) for path in sources]
        texts += self._templates(arguments.get("template"), task_vars, recursive)
        if files := [{FILE: path, "text": text} for path, text in texts]:
            given = arguments.get("definition")
            arguments["definition"] = [*(given if isinstance(given, list) else [given]), *files]
        return arguments


class KopsManifestAction(_FilesAction):
    """Hands `src` or `template` over as `definition`. Options that exclude each other are left for the module."""

    def arguments(self, task_vars: Json) -> Json:
        arguments = super().arguments(task_vars)
        given = [name for name in ("src", "template", "definition") if arguments.get(name) is not None]
        if given == ["src"]:
            arguments["definition"] = self.read_text(str(arguments.pop("src")))
        elif given == ["template"]:
            texts = [text for _path, text in self._templates(arguments.pop("template"), task_vars)]
            arguments["definition"] = "\n---\n".join(text.removeprefix("\ufeff") for text in texts)
        return arguments


def _files_in(folder: Path, suffixes: tuple[str, ...], recursive: bool) -> Iterator[str]:
    """Unlike a glob, it fails on a folder that it cannot read, whose objects would otherwise be pruned."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _files_in(path, suffixes, recursive) if recursive else ()
        elif path.suffix.lower() in suffixes:
            yield str(path)

---
# Changes are applied in this order. Each name has its file in environments/.
all:
  hosts:
    dev:
    staging:
    prod:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"

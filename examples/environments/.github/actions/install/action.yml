---
name: Install
description: Install Ansible, the collection and its Python packages
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with:
        python-version: "3.12"
    - shell: bash
      run: |
        pip install 'ansible-core>=2.19,<2.20'
        ansible-galaxy collection install -r requirements.yml
        pip install -r ~/.ansible/collections/ansible_collections/kopsible/kops/requirements.txt

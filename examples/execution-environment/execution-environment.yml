---
# From the collection's checkout:
#   ansible-galaxy collection build --output-path examples/execution-environment
#   cd examples/execution-environment && ansible-builder build --tag registry.example.com/kops-ee
version: 3

images:
  base_image:
    name: quay.io/centos/centos:stream9

dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.19,<2.20
  ansible_runner:
    package_pip: ansible-runner
  # The collection's Python packages follow from its meta/execution-environment.yml.
  galaxy:
    collections:
      - name: collection/kopsible-kops-0.1.0.tar.gz
        type: file
  system:
    - openssh-clients [platform:rpm]

additional_build_files:
  - src: kopsible-kops-*.tar.gz
    dest: collection

additional_build_steps:
  append_final:
    # A job cannot write to the image, so it would compile the collection again each time.
    - RUN $PYCMD -m compileall -q /usr/share/ansible/collections/ansible_collections/kopsible/kops/plugins

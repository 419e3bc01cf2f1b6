---
# Needs the collection awx.awx, which takes the server and its token from CONTROLLER_HOST and CONTROLLER_OAUTH_TOKEN.
- name: Create example templates and a plan, approve, apply workflow in AWX
  hosts: localhost
  gather_facts: false
  vars:
    _organization: "{{ awx_organization | default('Default') }}"
    _prefix: "{{ awx_prefix | default('kOps') }}"
    _workflow: "{{ _prefix }} change"
    _variables: >-
      {{ ({'kops_connection': {'state_store': awx_state_store}} if awx_state_store is defined else {})
         | combine({'kops_template': awx_template} if awx_template is defined else {}) }}
  tasks:
    - name: Check the variables
      ansible.builtin.validate_argument_spec:
        argument_spec:
          awx_project_url: {type: str, required: true}
          awx_image: {type: str, required: true}
          # With a template, each file of variables may name its own store.
          awx_state_store: {type: str, required: "{{ awx_template is undefined }}"}
          awx_credentials: {type: list, elements: str, required: true}
          awx_manifests: {type: list, elements: str, required: "{{ awx_template is undefined }}"}
          awx_template: {type: raw}
          awx_vars_files: {type: list, elements: str, required: "{{ awx_template is defined }}"}

    - name: Register the execution environment
      awx.awx.execution_environment:
        name: "{{ _prefix }}"
        organization: "{{ _organization }}"
        image: "{{ awx_image }}"

    - name: Create the project
      awx.awx.project:
        name: "{{ _prefix }}"
        organization: "{{ _organization }}"
        scm_type: git
        scm_url: "{{ awx_project_url }}"
        credential: "{{ awx_project_credential | default(omit) }}"
        scm_update_on_launch: true
        default_environment: "{{ _prefix }}"

    - name: Create an empty inventory, as the jobs run on localhost
      awx.awx.inventory:
        name: "{{ _prefix }} localhost"
        organization: "{{ _organization }}"

    - name: Create the job templates
      awx.awx.job_template:
        name: "{{ _prefix }} {{ item | replace('_', ' ') }}"
        organization: "{{ _organization }}"
        project: "{{ _prefix }}"
        playbook: "{{ item }}.yml"
        inventory: "{{ _prefix }} localhost"
        execution_environment: "{{ _prefix }}"
        credentials: "{{ awx_credentials }}"
        extra_vars: "{{ _variables }}"
        # Each cluster has a lease of its own.
        allow_simultaneous: true
      loop: [plan, apply, fleet_report]

    - name: Create the workflow and its survey
      awx.awx.workflow_job_template:
        name: "{{ _workflow }}"
        organization: "{{ _organization }}"
        allow_simultaneous: true
        # A variable given at launch would override the digest that the plan hands on.
        ask_variables_on_launch: false
        survey_enabled: true
        survey_spec:
          name: "{{ _workflow }}"
          description: Which cluster to change
          spec:
            - variable: "{{ 'kops_vars_file' if awx_template is defined else 'kops_manifest' }}"
              question_name: Which cluster?
              question_description: Its file in the project
              type: multiplechoice
              choices: "{{ awx_vars_files if awx_template is defined else awx_manifests }}"
              required: true
            - variable: kops_roll
              question_name: Replace outdated instances?
              question_description: Without a roll, most changes reach new instances only
              type: multiplechoice
              choices: ["yes", "no"]
              default: "yes"
              required: true

    # Last first, because a node can only lead to one that exists.
    - name: Add the step that applies
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ _workflow }}"
        organization: "{{ _organization }}"
        identifier: apply
        unified_job_template: "{{ _prefix }} apply"
        lookup_organization: "{{ _organization }}"

    - name: Add the approval
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ _workflow }}"
        organization: "{{ _organization }}"
        identifier: approve
        approval_node:
          name: Approve the plan
          description: Read the diff in the plan job first.
          timeout: 86400

    # In the task above, the module would also try to link the approval's template, which has no successors.
    - name: Let the approval lead to the step that applies
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ _workflow }}"
        organization: "{{ _organization }}"
        identifier: approve
        success_nodes: [apply]

    - name: Add the step that plans
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ _workflow }}"
        organization: "{{ _organization }}"
        identifier: plan
        unified_job_template: "{{ _prefix }} plan"
        lookup_organization: "{{ _organization }}"
        success_nodes: [approve]

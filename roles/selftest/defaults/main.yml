---
selftest_connection: "{{ kops_connection | default({}) }}"
selftest_options: {}
selftest_confirm: ""
selftest_report: selftest-report.json
selftest_timeout: 900

---
name: Apply
"on":
  pull_request:
    types: [closed]
    branches: [main]

permissions:
  actions: read
  contents: read
  id-token: write

jobs:
  apply:
    if: github.event.pull_request.merged
    runs-on: ubuntu-latest
    environment: clusters
    concurrency: apply
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.merge_commit_sha }}
      - uses: ./.github/actions/install
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.APPLY_ROLE }}
          aws-region: us-east-1
          # A roll can outlast the default of one hour. The role must allow this much.
          role-duration-seconds: 21600

      - name: Fetch the reviewed digests
        run: |
          run=$(gh run list --workflow plan.yml --commit "$REVIEWED" --status success --json databaseId --jq '.[0].databaseId')
          gh run download "${run:?no plan has succeeded for the last commit}" --name plans --dir plans
        env:
          GH_TOKEN: ${{ github.token }}
          REVIEWED: ${{ github.event.pull_request.head.sha }}

      - name: Apply
        run: ansible-playbook apply.yml

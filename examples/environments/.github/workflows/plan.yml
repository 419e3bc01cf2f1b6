---
name: Plan
"on": pull_request

permissions:
  contents: read
  id-token: write
  pull-requests: write

concurrency:
  group: plan-${{ github.event.number }}
  cancel-in-progress: true

jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/install
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.PLAN_ROLE }}
          aws-region: us-east-1

      - name: Plan
        run: ansible-playbook plan.yml

      - name: Post the summaries
        run: cat plans/*.md | gh pr comment "$PULL_REQUEST" --edit-last --create-if-none --body-file -
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.number }}

      - name: Keep the digests for the merge
        uses: actions/upload-artifact@v4
        with:
          name: plans
          path: plans
          overwrite: true

# Save as .github/workflows/verify.yml. OWNER/pullwright is your copy of Pullwright; pin it to a commit.
name: Verify

on: pull_request

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          lfs: true
          persist-credentials: false
      - uses: OWNER/pullwright@main

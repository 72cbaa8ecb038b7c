name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml
    concurrency: deploy-test-${{ github.ref }} # In turn, or an older commit with slower tests would be rolled out last.

  build:
    needs: test
    if: vars.AWS_REGION != '' && github.ref == 'refs/heads/main' # A repository with no AWS only tests.
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: pipx install uv
      - name: Build the release that both stages get
        env:
          EXTRAS: ${{ vars.EXTRAS }}
        run: xargs deploy/bin/build "dist/$GITHUB_RUN_NUMBER.$GITHUB_RUN_ATTEMPT-${GITHUB_SHA:0:12}.tar.gz" <<<"$EXTRAS"
      - uses: actions/upload-artifact@v6
        with:
          name: release
          path: dist/*.tar.gz
          overwrite: true
          if-no-files-found: error

  dev:
    needs: build
    uses: ./.github/workflows/rollout.yml
    with:
      stage: dev
    permissions:
      contents: read
      id-token: write

  # GitHub makes a missing environment on first use, and then asks nobody.
  approval-is-required:
    needs: dev
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      actions: read
    steps:
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh api "repos/$GITHUB_REPOSITORY/environments/prod" --jq '.protection_rules[].type' | grep -x required_reviewers ||
            { echo "::error::Give the environment prod required reviewers, under Settings, Environments."; exit 1; }

  prod:
    needs: approval-is-required
    uses: ./.github/workflows/rollout.yml
    with:
      stage: prod
    permissions:
      contents: read
      id-token: write

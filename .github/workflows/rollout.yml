name: Roll out

on:
  workflow_call:
    inputs:
      stage:
        type: string
        required: true

permissions:
  contents: read
  id-token: write

jobs:
  rollout:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: ${{ inputs.stage }}
    concurrency:
      group: rollout-${{ inputs.stage }}
      cancel-in-progress: false
    steps:
      - uses: actions/checkout@v6
        with:
          sparse-checkout: deploy/aws
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: release
          path: dist
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ vars.AWS_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Roll out, and back if it is not healthy
        env:
          STAGE: ${{ inputs.stage }}
          BUCKET: ${{ vars.AWS_BUCKET }}
        run: deploy/aws/publish "$STAGE" "$BUCKET" dist/*.tar.gz

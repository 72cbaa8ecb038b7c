name: Pullwright verify
description: >-
  Runs the repository's checks on a pull request, shows that a test fails without it, and looks for weakened tests.
  Needs no model and no secret.
branding:
  icon: check-circle
  color: green

inputs:
  path:
    description: The folder that the repository is checked out in.
    default: .

runs:
  using: composite
  steps:
    - name: Install Pullwright
      shell: bash
      run: |
        if [ "$GITHUB_EVENT_NAME" != pull_request ] && [ "$GITHUB_EVENT_NAME" != merge_group ]; then
          echo "::error::Pullwright verifies pull requests. Run it on pull_request or merge_group."
          exit 2
        fi
        "$GITHUB_ACTION_PATH/deploy/ci/install" "$RUNNER_TEMP/pullwright"

    # On a pull request, GITHUB_SHA is its merge into the base, and the first parent is the base.
    - name: Verify
      shell: bash
      working-directory: ${{ inputs.path }}
      env:
        BASE: ${{ github.event.merge_group.base_sha }}
      run: |
        # The output quotes the change, and the runner must not take any of it for a command.
        token=$(cat /proc/sys/kernel/random/uuid)
        echo "::stop-commands::$token"
        trap 'echo "::$token::"' EXIT
        "$GITHUB_ACTION_PATH/deploy/ci/verify" "$RUNNER_TEMP/pullwright" "$GITHUB_STEP_SUMMARY" "$GITHUB_SHA" "$BASE" 2>&1

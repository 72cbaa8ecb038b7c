# Add to .gitlab-ci.yml. VERIFY_SOURCE is your copy of Pullwright; pin VERIFY_REF to a commit.
pullwright-verify:
  # Any Debian or Ubuntu image with git and your project's toolchain. The runner must allow user namespaces.
  image: python:3.13-bookworm
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    VERIFY_SOURCE: https://gitlab.example.com/OWNER/pullwright.git
    VERIFY_REF: main
    VERIFY_FOLDER: /opt/pullwright
    GIT_DEPTH: "0"
  script:
    - git init --quiet "$VERIFY_FOLDER/source"
    - git -C "$VERIFY_FOLDER/source" fetch --quiet --depth 1 -- "$VERIFY_SOURCE" "$VERIFY_REF"
    - git -C "$VERIFY_FOLDER/source" checkout --quiet FETCH_HEAD
    - '"$VERIFY_FOLDER/source/deploy/ci/install" "$VERIFY_FOLDER"'
    - rm -rf pullwright-summary.md # The change may have put a file or a link there.
    # Only a merged results pipeline has the target's commit.
    - base="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    - '"$VERIFY_FOLDER/source/deploy/ci/verify" "$VERIFY_FOLDER" pullwright-summary.md "$CI_COMMIT_SHA" "$base"'
  artifacts:
    when: always
    expose_as: Pullwright
    paths: [pullwright-summary.md]

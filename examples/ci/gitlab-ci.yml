# Add to .gitlab-ci.yml, and set the CI/CD variable HARNESSDOC_SOURCE
# to where harnessdoc is installed from, such as git+https://HOST/OWNER/harnessdoc@COMMIT.
harnessdoc:
  image: python:3.13
  variables:
    GIT_DEPTH: "0" # The comparison needs the commit that the branch started from.
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  before_script:
    - pip install "${HARNESSDOC_SOURCE:?set the CI/CD variable HARNESSDOC_SOURCE}"
  script:
    # Every report is written before a gate fails the job.
    - |
      status=0
      harnessdoc check --output-format gitlab > gl-code-quality-report.json || status=$?
      if [ -n "${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}" ]; then
        base="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
        harnessdoc diff "$base" --format markdown --fail-on-increase 25 > harnessdoc-diff.md || status=$?
        cat harnessdoc-diff.md
      fi
      harnessdoc report --output harnessdoc-report.html || status=$?
      exit "$status"
  artifacts:
    when: always
    expose_as: Model spend
    paths: [harnessdoc-diff.md, harnessdoc-report.html]
    reports:
      codequality: gl-code-quality-report.json

# Runs on every commit, because editing a prompt file or deleting a test changes findings too.
- id: harnessdoc
  name: harnessdoc
  description: Catch wasted LLM spend anywhere in the project.
  entry: harnessdoc check --tracked-only
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"

- id: harnessdoc-flake8
  name: harnessdoc (flake8)
  description: Catch wasted LLM spend in the Python files of a commit, through flake8.
  entry: flake8 --select=HD --extend-ignore=HD010 --harnessdoc-tracked-only
  language: python
  types: [python]
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"

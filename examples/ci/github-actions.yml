# Copy to .github/workflows/harnessdoc.yml, and set the repository variable HARNESSDOC_SOURCE
# to where harnessdoc is installed from, such as git+https://HOST/OWNER/harnessdoc@COMMIT.
name: harnessdoc

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  spend:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # The comment.
      security-events: write # The SARIF upload.
      actions: read # The same, in a private repository.
    steps:
      - uses: actions/checkout@v5
        with:
          # A pull request is checked out as a merge commit, whose first parent is the base branch.
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install harnessdoc
        id: install
        env:
          SOURCE: ${{ vars.HARNESSDOC_SOURCE }}
        run: pip install "${SOURCE:?set the repository variable HARNESSDOC_SOURCE}"

      - name: Fail on findings that are not in the baseline
        run: harnessdoc check --output-format github

      # The remaining steps run even when that gate fails, since they explain it.
      - name: Write SARIF
        id: sarif
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: harnessdoc check --output-format sarif --fail-on none > "$RUNNER_TEMP/harnessdoc.sarif"
      - name: Upload SARIF
        # Remove this step from a private repository that has no code scanning.
        if: ${{ !cancelled() && steps.sarif.outcome == 'success' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/harnessdoc.sarif
          category: harnessdoc

      - name: Compare input cost with the base branch
        id: diff
        if: ${{ !cancelled() && steps.install.outcome == 'success' && github.event_name == 'pull_request' }}
        shell: bash # With pipefail.
        run: harnessdoc diff HEAD^1 --format markdown --fail-on-increase 25 | tee "$RUNNER_TEMP/diff.md" "$GITHUB_STEP_SUMMARY"
      - name: Post the comparison
        # A fork's token cannot comment. Its comparison is in the job's summary.
        if: ${{ !cancelled() && steps.diff.outcome != 'skipped' && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/diff.md"

      - name: Write the report
        id: report
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: harnessdoc report --output "$RUNNER_TEMP/harnessdoc-report.html"
      - name: Upload the report
        if: ${{ !cancelled() && steps.report.outcome == 'success' }}
        uses: actions/upload-artifact@v4
        with:
          name: harnessdoc-report
          path: ${{ runner.temp }}/harnessdoc-report.html

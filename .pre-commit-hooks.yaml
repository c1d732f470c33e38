- id: wfm-check
  name: wfm check
  description: Stop a new gap in a workflow, a damaged memory bank, a secret in it, or a malformed record.
  # The same as `wfm check --staged`, except that a fault in wfm does not block the commit.
  entry: python -P -m wfm.events pre-commit
  language: python
  # pre-commit passes no deleted files, and a deletion can be the damage.
  always_run: true
  pass_filenames: false
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"

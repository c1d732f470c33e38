# When `wfm status` suggests a workflow because of what has been committed.
#
# paths:  what counts as a change for it, written as in .gitignore.
# again:  so many such files changed since its last completed run make it worth another.
# first:  the same for one that has never run here, counted from when wfm came to the project.
#         Without this it is only suggested to those who have used it.
- workflow: spec_maintenance
  paths: ["specs/**/*.md", "spec/**/*.md", "docs/specs/**/*.md", "docs/design/**/*.md", "rfcs/**/*.md"]
  what: spec
  again: 1
  first: 1
  request: Check the specs against each other and the code

- workflow: data_model_maintenance
  paths: ["models/", "models.*", "model.*", "schema.*", "schemas/", "entities/", "migrations/", "types.*", "*.proto"]
  what: data model file
  again: 3
  first: 10
  request: Review the data model

- workflow: tui_testing
  paths: ["tui/", "tui.*", "*_tui.*"]
  what: terminal interface file
  again: 1
  request: Run the terminal scenarios

# Any other analysis, with the request that it was last given.
- workflow: "*"
  paths: ["*", "!*.md", "!*.lock"]
  what: file
  again: 25

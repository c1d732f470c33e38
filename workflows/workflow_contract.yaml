# What a workflow must deliver, so that wfm can pass its results on. `wfm check` grades against it.
# A project extends it in specs/meta/workflow_contract.yaml; see docs/reference/contracts.md.
format: 1
version: "1.0"
compatible: []
deprecated: []

# The file that each kind ends in. A kind that has none is exempt.
outputs:
  analysis: actionable_findings.json
  implementation: execution_metrics.json
sessions: specs/meta/sessions
# The workflow that handles violations with no mechanical fix. It gets the file as `spec`.
refined_by: spec_refinement

fields:
  required: [id, category, severity, file_path]
  optional: [suggested_fix, verify_command]

# Each with its usual severity. `Other(Name)` is always allowed.
categories:
  UnnecessaryClone: MEDIUM
  HeapAvoidable: LOW
  AllocationInLoop: HIGH
  CacheHostile: MEDIUM
  LifetimeExtension: HIGH
  ArenaCandidate: MEDIUM
  DeadType: HIGH
  DeadField: MEDIUM
  MissingDerive: LOW
  TypeDuplication: MEDIUM
  InconsistentNaming: LOW
  MissingValidation: MEDIUM
  DatabaseCoupling: HIGH
  LlmCoupling: HIGH
  StorageCoupling: MEDIUM
  ConfigCoupling: LOW
  QueueCoupling: LOW
  SerializationCoupling: LOW
  MissingFunction: HIGH
  MissingErrorHandler: HIGH
  IncompleteMatch: MEDIUM
  MissingTest: MEDIUM
  SpecDivergence: HIGH
  StateMismatch: MEDIUM
  Crash: CRITICAL
  Refactor: MEDIUM
  Documentation: LOW
  Other: MEDIUM

exempt:
  tui_testing: it reports failures, and prescribes no fixes

required_sections: []

# Violating a fatal rule makes a workflow NON_COMPLIANT, and it does not start.
rules:
  runnable:
    part: FORMAT
    about: The file can be read, and one in wfm's format is valid.
    kinds: [analysis, implementation, advisory]
    fatal: true
  delivers:
    part: OUTPUT_SECTION
    about: A run leaves output that others can use.
    kinds: [analysis, implementation]
    fatal: true
  output:
    part: OUTPUT_SECTION
    about: An output section lists the file of the workflow's kind, and says where it goes.
    kinds: [analysis, implementation]
  kind:
    part: OUTPUT_SECTION
    about: An implementation fixes what it finds, and leaves no findings for later.
    kinds: [implementation]
  sections:
    part: OUTPUT_SECTION
    about: The sections that the project requires exist.
    kinds: [analysis, implementation]
  categories:
    part: CATEGORY_ENUM
    about: The categories of its findings are defined.
    kinds: [analysis]
  known_categories:
    part: CATEGORY_ENUM
    about: Each category is one of the contract's.
    kinds: [analysis]
  severities:
    part: CATEGORY_ENUM
    about: Each category has a usual severity.
    kinds: [analysis]
  shared_categories:
    part: CATEGORY_ENUM
    about: Workflows that share a category give it the same severity.
    kinds: [analysis]
  fields:
    part: SCHEMA_COMPLIANCE
    about: Its findings have the required fields, and the optional ones are noted.
    kinds: [analysis]
  verification:
    part: VERIFICATION_PATTERN
    about: It says how a finding's verify_command is made, and gives a fallback.
    kinds: [analysis]
  gates:
    part: VERIFICATION_PATTERN
    about: A command checks the work. Off by default.
    kinds: []
  handoff:
    part: HANDOFF_READINESS
    about: The output is at the top of the run's session folder.
    kinds: [analysis, implementation]
  drift:
    part: VERSION
    about: It was written for this version of the contract, or a compatible one.
    kinds: [analysis, implementation]
  deprecated:
    part: VERSION
    about: It was not written for a deprecated version of the contract.
    kinds: [analysis, implementation]
    fatal: true

# How prose is read. Each is a regular expression for a whole heading, in lower case and without
# its number or punctuation.
headings:
  output:
    - ((workflow|session|run|expected|final|generated|produced) )?(outputs?|art[ei]facts|deliverables)( (art[ei]facts|files|model|produced))?
    - (outputs?|art[ei]facts|deliverables|results) and \w+
    - (actionable )?findings (output|file)
    - files (written|produced|created|generated)
    - what (it|this|this workflow|the workflow|a run|we|you) (produces?|writes?|leaves?|emits?|delivers?|gets?)( behind)?
  categories:
    - (categories|category enum|taxonomy)
    - (.* )?(finding|issue|problem|defect|violation|vulnerability|risk|smell)s? ?(categor(y|ies)|types|kinds|classes|classification|taxonomy)( .*)?
    - (analysis|audit|review) categories
    - (categories|types|kinds|classes) of (findings?|issues?|problems?|defects?)
    - categor(y|ies) (and|to) severit(y|ies)( mapping)?
  history:
    - ((revision|version|change|document) )?history
    - change ?log|revisions

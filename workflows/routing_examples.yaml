# More requests for routing to learn from, one a line, besides each built-in workflow's own
# `examples`. They are here so that a workflow's file stays short. Many are near misses, which use
# another workflow's words. The empty name stands for no workflow. All are model-written.

feature: |
  Images are rotated 90 degrees after upload
  Sidebar collapses on its own
  Blank page after logging out
  Totals disagree between the list and the detail page
  Drag and drop only works the first time
  Selected text disappears when switching tabs
  Emoji break the line wrapping
  The spinner never goes away
  Audio and video get out of sync after seeking
  Watch mode misses changes in symlinked folders
  Proxy settings have no effect
  Session expires far too early
  Leap day shifts all recurring events
  Negative numbers are parsed as flags
  Exit status is 0 even though the job failed
  Trailing slash leads to a redirect loop
  Thumbnails look blurry on retina displays
  Placeholder text is unreadable in the dark theme
  Two toasts appear for one action
  Back button loses the form contents
  Linker errors with clang 17
  Wheel for Python 3.13 is missing
  Compilation warning about an unused variable
  ImportError after a clean install
  CI is red on the nightly toolchain
  npm install fails behind a proxy
  Tests time out on macOS runners
  [BUG] Progress goes past 100%
  [Bug]: nested lists lose their indentation
  [Feature] Custom fonts
  [FR] Remember window position
  [Enhancement] Group results by folder
  [Proposal] Hooks that run before a save
  Bug: attachments open in the wrong app
  Suggestion: a compact layout for small monitors
  Idea: share a board by link
  Enhancement: configurable date format
  chore: update eslint and fix what it flags
  chore(deps): move to tokio 1.40
  refactor(api): one place for error responses
  refactor: simplify the request builder
  fix(auth): refresh the token before it runs out
  feat(editor): bracket matching
  perf: index the orders table on customer
  test: cover the discount rules
  ci: run the linter on pull requests
  style: sort the imports
  RTL language support
  Offline mode
  WebP thumbnails
  Two-factor authentication
  Shell completions for fish
  Batch API
  IPv6 listener
  Per-project settings
  Custom CA certificates
  Mouse wheel zoom
  Recycle bin for deleted notes
  Inline previews for links
  Initial implementation of the plugin loader
  Implementation of the password strength meter
  Better defaults for the formatter
  Stricter parsing of durations
  Smarter retry on flaky networks
  Friendlier wording when the disk is full
  Localisation into Spanish
  Link invoices with purchase orders
  Attach labels to comments
  Send a reminder email before a trial ends
  Schedule reports to run weekly
  Invite teammates by link
  Translate the settings page
  Publish events to a message queue
  Restart the worker when its config changes
  Rotate log files daily
  Order search results by relevance
  Tag releases automatically in the pipeline
  Summarize long threads in the notification
  Recommend related articles under each post
  Warn before overwriting a file
  Skip hidden folders while scanning
  Fall back to polling when inotify is unavailable
  Accept a glob for the input path
  Emit a warning for unknown keys
  Print the version on startup
  Persist filters in the URL
  Hide archived projects by default
  Highlight the matched text
  Trim whitespace from usernames
  Escape quotes in generated SQL
  Disable the submit button while saving
  Limit uploads to ten files
  Stop retrying on a 401
  Pass the context through to the handlers
  Read the token from a file
  Convert the class components to hooks
  Deprecate the old constructor
  Replace the hand-rolled argument parser with clap
  Get rid of the global logger
  Break up the 900 line controller
  Move the helpers next to their callers
  Tidy up the test fixtures
  De-duplicate the two upload code paths
  Consolidate the logging setup in one function
  Simplify the login handler
  Restructure the routes by resource
  Rewrite the installer in Go
  Modernise the callbacks to async/await
  Delete unused imports and commented-out code
  Remove the unused helper methods
  Clean up leftover feature flags
  Unify how the commands report errors
  Refactoring of the payment service
  Code cleanup in the scheduler
  is there any way to get a confirmation before deleting? we should add one
  would love a keyboard shortcut for archiving
  it'd be great if the table remembered my column widths
  I'd like to filter by more than one label
  any chance of a light theme
  could the bot reply in threads instead?
  people can't find the logout link, put it in the header
  support said the welcome email has the old logo
  my PM wants a count of open tasks on the home page by Friday
  ok so when you paste a url with a hash in it the preview just dies
  for some reason the totals double when you refresh
  something's off with timezone handling, bookings land an hour late
  since yesterday's deploy nobody can upload avatars
  when I close the lid and reopen it the app shows me as offline
  if I press enter twice it creates two orders
  when the network drops the queue never recovers
  after upgrading to 5.1 the plugins don't load
  why are my drafts vanishing? please sort it out
  why does search return deleted items
  what's causing the 502s on upload? fix it
  figure out why the nightly job stopped sending mail
  look into the crash report from the Android build
  investigate the wrong totals in the monthly report
  track down the off-by-one in paging
  debug the hanging migration
  reproduce the double charge and stop it
  patch the XSS in the comment box
  plug the hole that lets guests see private boards
  sort out the alignment of the footer
  login borked on staging
  teh save buton dosnt work
  ad a cancel buton to the uplaod dialog
  make the logo smaller
  make errors red
  turn off autoplay
  hook the new form up to the backend
  wire the settings toggle to the API
  give admins a way to lock an account
  put a character counter under the bio field
  throw in a confirmation step
  we need SAML for an enterprise customer
  need pagination on the audit log
  Audit log omits failed logins
  Add an audit command that lists vulnerable packages
  npm audit reports a high severity issue, upgrade the package
  Security review page shows the wrong reviewer
  Review comments are posted twice
  Let reviewers request changes
  Check for updates on startup
  Check mark is missing on completed items
  Verify email addresses at signup
  Verify the checksum after downloading
  Validate the config file when loading it
  Validation errors are not cleared on reset
  Refactor the validators into one module
  Form validation cleanup
  Confirm before leaving with unsaved changes
  Test connection button always says OK
  Add tests for the pricing module
  Increase test coverage of the HTTP client
  Integration tests for the webhook receiver
  Snapshot restore fails for large volumes
  Memory tab shows negative values
  Add a memory limit setting for containers
  Report peak memory in the benchmark output
  Agent forgets its conversation memory after a restart
  Long-term memory for the chatbot
  Memory card is not detected
  Shared memory transport for local clients
  In-memory store loses keys with a TTL
  Implement Clone for the Config struct
  Cloning a template drops its tags
  Shallow clone option for large repositories
  Copy button copies the wrong line
  Seat allocation ignores group bookings
  IP allocation hands out the gateway address
  Garbage characters at the end of the output
  Heap sort gives the wrong order for equal keys
  Performance page fails to load its charts
  Add a profile picture to the account page
  Add a profiling flag
  Token leaks into the crash report
  Generated types are wrong for optional arrays
  Generator emits the same enum twice
  Duplicate keys in a struct literal are accepted without an error
  Type inference fails for nested generics
  Schema diff does not notice renamed columns
  JSON schema export omits descriptions
  Support recursive types in the serializer
  Enum values are serialized as numbers
  Default values for struct fields
  Optional fields come back as empty strings
  Custom field types for forms
  Add a Money type
  Add a status enum to the Job model
  Add a Subscription entity with its migration
  Change the id column to a UUID
  Model download resumes from zero
  Switch the default model to the smaller one
  3D models load without textures
  Unused import warning is a false positive
  Duplicate entries in the recent files menu
  Merge two contacts into one
  Merging cells breaks the formula
  Detect duplicate uploads by hash
  Content type is wrong for SVG files
  Export the TypeScript types from the package root
  Serve the OpenAPI spec at /docs
  Pod spec is missing tolerations
  RPM spec file lists the wrong licence
  Spec files are run twice by the test runner
  Parser accepts input that the RFC forbids
  Header parsing is not spec compliant
  Implement RFC 7807 error bodies
  Version specifier with a tilde is rejected
  Allow specifying the output folder
  Let users define their own shortcuts
  Define a constant for the retry count
  Redesign the empty state illustration
  New design for the pricing page
  Apply the Figma design to the login form
  Gap between the cards is uneven
  Incomplete downloads are treated as finished
  Missing icon for folders
  Refine search results with a date facet
  Stale data is shown after editing
  Orphaned files remain after deleting a project
  Links in emails point to localhost
  Clock drift makes tokens invalid
  Text is not aligned in the table header
  Add a MariaDB driver
  Add Gemini as a provider
  Redis connection drops after idle time
  Postgres migration fails on a fresh database
  Lambda handler times out on cold start
  Paths with backslashes break on Windows
  Notifications never show on Linux
  Provider list is empty on first launch
  Backend returns 500 for an empty search
  Hardcoded timeout should be a setting
  The URL in the footer is hard-coded to staging
  Abstract is cut off on the paper page
  Make the base class method abstract
  Portable build writes to AppData
  Platform filter in the games list
  Layers panel does not reorder
  Complex numbers print incorrectly
  Add a tabs widget to the TUI
  TUI: help popup is cut off in narrow windows
  tui: wrap long lines in the preview
  feat(tui): fuzzy finder
  fix(tui): restore the cursor on exit
  Mouse support for the terminal UI
  Terminal is left in raw mode after a panic
  Colours are wrong inside tmux
  Integrated terminal ignores the font setting
  Configurable key bindings
  Escape does not close the menu
  Arrow keys scroll the page instead of the list
  Screen flickers on every refresh
  Display the branch name in the prompt
  Shortcut to jump to the next unread item
  Settings screen looks cramped
  the ratatui table overflows its border
  build a dashboard view for the terminal app
  Workflow editor crashes on save
  GitHub workflow uploads the wrong artifact
  Contract upload rejects PDFs
  Weather widget shows Fahrenheit for everyone
  Recipe import loses the ingredients
  Meeting links are missing from calendar invites
  Flight search ignores the return date
  Score is not saved at the end of a level
  Rate limiter counts cached responses
  Document preview is blank for DOCX
  Documents cannot be moved between folders
  Initialize the logger before reading the config
  Retry failed uploads automatically
  Recover unsaved drafts after a crash
  Evaluate formulas lazily
  Tasks lose their subtasks when moved
  Plan selector shows last year's prices
  Ticket numbers skip ahead
  cache the avatar lookups
  debounce the search box
  fix the N+1 query on the orders page
  lazy load the images below the fold
  The upload works in Chrome but not in Edge. Can you see what's going on and put it right?
  A customer wrote in to say that their reports come out empty, so find the cause and fix it
  I noticed that we never check whether the token has expired, please add that
  check that the folder exists before writing, at the moment we don't
  Make sure passwords are at least twelve characters at signup
  verify the signature on incoming webhooks and reject bad ones
  We have a new pricing tier. Add it to the plans page and the billing logic.
  the terminal tests broke after the upgrade, fix them
  design a friendlier error page and put it in
  show how storage is allocated between teams
  display memory and CPU for each process
  keep the parsed config in memory so that we don't read it twice
  add a field for the middle name to the person struct and the form
  put a type parameter on the client
  use an enum in place of the boolean argument
  refactor: use the shared Clock type in the scheduler
  Compiler emits duplicate symbols for generic structs
  Avoid generating duplicate imports
  Nullable columns in the schema builder
  Readonly fields in the API schema
  Add a priority field to the job spec parser
  feat: command that scaffolds a spec file
  Keybinding menu
  Hotkeys for the playlist
  Some shortcuts stop working while a dialog is open
  Opening a second window prevents typing in the first
  Group users into organisations
  Connect accounts with teams
  Project templates
  Community leaderboard
  Process keeps running after the window is closed
  Temp files are left behind on interrupt
  Changes are not picked up until a restart
  Results differ between runs
  Output depends on the current locale
  Only the first match is replaced
  Same item can be added twice
  No way to cancel an upload
  Not possible to select text in the preview
  Should be able to reorder the columns
  What happened to the share button? It's gone since the update
  Is it possible to set a custom user agent?
  Would you consider supporting TOML?
  Problem with relative paths
  Issue with the date picker on iPad
  Strange behaviour when zooming out
  Problems building on Alpine
  Does not work with pnpm workspaces
  Misleading message when the disk is read-only
  Inconsistent behaviour between the CLI and the API
  Improve keyboard accessibility of the menu
  Improve handling of timeouts
  Rework the retry logic
  Reduce log noise at startup
  Reduce duplication in the command handlers
  Remove the jQuery dependency
  Remove support for the old config format
  Migrate from Travis to GitHub Actions
  Move to the 2021 edition
  Make the sidebar resizable
  Expose the underlying socket
  Use HTTPS for the update check
memory_audit: |
  Memory leak in the file watcher
  Memory leak after closing a tab
  Huge memory consumption when parsing large documents
  High memory usage with many open connections
  Memory is never released after a scan
  Memory keeps climbing during long sessions
  Memory regression since 2.3
  Memory spike at startup
  [BUG] Out of memory on a 50 MB input
  JavaScript heap out of memory during the build
  java.lang.OutOfMemoryError in the exporter
  OOM when indexing a monorepo
  Container gets killed with 137 under load
  Uses 3 GB of RAM to show an empty window
  RSS doubles every day
  Lower the peak memory of the compiler
  Reduce the memory footprint of each node
  Cut heap allocations in the decoder
  Avoid allocating in the inner loop
  Avoid a copy when slicing the payload
  Too many allocations per frame
  Unneeded string copies in the logger
  Get rid of redundant clones in the evaluator
  Stop cloning the whole state on each event
  perf: fewer temporary objects in the matcher
  perf(lexer): allocation-free tokens
  Zero-copy deserialization opportunities
  Reuse buffers between requests
  Investigate GC pressure in the ingest path
  Investigate why the cache grows without bound
  Optimise memory layout of the hot structs
  Memory optimizations
  Memory efficiency of the trie
  Improve memory management in the renderer
  Leak detected by ASan in the decoder
  valgrind reports blocks definitely lost
  Listeners are never garbage collected
  Goroutines and their buffers pile up
  Detached DOM nodes accumulate
  GPU memory fills up after a few epochs
  The process slowly bloats until we restart it
  we have to bounce the server every night or it falls over from its own size
  it gobbles everything the machine has on large inputs
  this thing is a resource hog
  the importer is greedy, it takes 10x the size of the file
  why does such a small service need so much space at runtime
  what is eating all the RAM
  where is the memory going?
  my machine grinds into swap when the app runs
  the kernel keeps killing our worker
  usage goes up and up and never comes back down
  the graph in Grafana is a sawtooth that trends upward
  we keep raising the pod limits and it keeps hitting them
  I think we hold on to old sessions forever
  something retains every response we ever fetched
  we load the whole dataset when we only need a row at a time
  everything gets copied again at each stage
  the payload is duplicated several times between the socket and the handler
  there's a to_vec or a to_string on every other line
  lots of format! calls in the hot path
  I sprinkled clones to please the borrow checker, find the pointless ones
  could these Strings be slices?
  are we boxing things that could live on the stack
  would small vectors or interning pay off here?
  find places to preallocate
  which collections get resized over and over
  is the struct padding wasting cache lines
  check the hot loop for churn
  the flamegraph is mostly malloc and free
  the collector runs constantly, find the garbage
  profile the allocator traffic of the query engine
  go over the encoder for wasteful copying
  make it fit on a Raspberry Pi Zero
  we need to get under 100 megs
  trim the working set
  how many bytes does each entry really cost us
  memory review of the last PR
  mem audit pls
  memmory ussage is way to high
  check for leeks and alocations
  performance audit of the scanner
  find the performance bottlenecks in the pipeline
  the parser crawls on big inputs, see what it's wasting
  throughput dropped and I suspect allocation
  why is the hot path so slow
  Poor performance on large directories
  the TUI takes more memory the longer it is open
  our structs are huge and we keep millions of them, how much RAM could we save
  no new features, only find out why it balloons
  fix the memory leak in the poller
  look for leaks and plug them
  The service is fine for a few hours and then it's using every gigabyte on the host. What is going on?
  I ran a heap profiler and most of it is strings that we copy around. Can you go through and find the worst?
  Customers with big accounts make the export run out of memory, see what we could trim
  our editor takes 900MB with one small file open
  the TUI is at 1.5 GB by the end of the day
  it needs to stay below 64MB on the router and we're at three times that
  Process size keeps growing
  Daemon grows by 10 MB an hour
  Avoid the intermediate list in the serializer
  Avoid needless collect() calls
  Use Cow to spare a copy
  Stream the response instead of buffering all of it, it uses too much memory
  Excessive memory use with deeply nested JSON
  Memory not freed after unloading a model
  Possible memory leak?
  Allocation-heavy code in the diff algorithm
  Investigate performance of the indexer
  check for leaks
  look at heap use
data_model_maintenance: |
  Remove unused structs
  Remove dead enum variants
  Drop the obsolete columns from the accounts table
  Delete model classes that nothing references
  Unused type definitions in the shared package
  Unused properties on the Customer entity
  Duplicate definitions of the Point type
  `Settings` is declared in three modules
  `ApiError` and `ClientError` are the same thing
  Two enums describe the job status
  Merge `UserInfo` and `UserProfile`
  Unify the request and response types
  Consolidate overlapping interfaces
  Deduplicate the pydantic schemas
  refactor: collapse redundant DTOs
  refactor(types): single source of truth for shared types
  chore: prune stale models
  Tech debt: the Account model has become a god object
  Split the oversized Context struct
  Simplify the data model
  Data model review
  Rethink our entity relationships, some make no sense now
  Normalize the schema, the same data is stored in several tables
  Audit the database schema for leftovers
  Inconsistent field names across models
  Inconsistent types for timestamps between entities
  Too many optional fields in Event
  Reduce type duplication between frontend and backend
  Type definitions have diverged between the packages
  Clean up legacy fields kept for the old API
  Review the GraphQL types for ones that no query returns
  Retire the deprecated message definitions
  Schema housekeeping
  Streamline the type hierarchy
  Standardise the ID types
  we convert between four shapes of the same order
  every layer has its own copy of Product
  there are so many Config-something classes that I never know which to use
  I keep writing mappers between identical objects
  what's the difference between our Client and Customer, and do we need both?
  do we still use all of these dataclasses
  which attributes are written but never read
  are there tables that the code no longer touches
  which models can go now that v1 is gone
  models.py is 4000 lines and I doubt half of it is alive
  types.ts is a dumping ground
  the Session object carries everything but the kitchen sink
  this struct has grown a field for every feature we ever shipped
  a pile of booleans that should be one enum, find more like that
  primitive obsession all over the domain
  our structs allow states that should be impossible
  the same concept has a different name in each crate's types
  take stock of all our types and who uses them
  map out the entities and how they relate, and flag the junk
  list the structs by how often they're used
  give the domain model a spring clean
  how healthy is our schema
  the schema evolved for five years with nobody minding it
  the migration left old and new versions of each record side by side
  look over the serde structs for copy-paste
  check the ORM classes for rot
  are the Prisma models all still needed
  find zombie types
  too many near-duplicate case classes
  struct audit
  type cleanup
  dupliate strcuts everywhere
  tidy teh datamodel
  the specs are fine, it's the types that are a mess
  not about memory: which structs are redundant?
  identify repeated type definitions and fold them together
  Each team added its own User class over time and now nobody knows which is the real one. Can you sort through them?
  I keep finding structs that look abandoned, so take a proper look at all of them
  Our entities were designed for the first version and carry a lot of baggage now
  the Invoice class is up to 45 fields and most are null
  Remove dead fields from Config
  Remove the duplicated `Range` definition
  refactor: merge TaskInfo and TaskSummary
  Combine FileEntry and FileMeta into one struct
  we define Color in five places
  Redundant fields in the event payloads
  Clean up the database models
  Refactor the data model to remove redundancy
  Revisit the core data structures
  Get rid of duplicate types
  bloated structs
  look at our schemas
  review the models
abstraction_audit: |
  Decouple the core from Django
  Decouple the scheduler from Redis
  Storage layer is tightly coupled to S3
  Business logic depends directly on the ORM
  Remove the direct dependency on the AWS SDK from the domain
  Abstract away the database
  Abstract the filesystem access
  Make the storage backend pluggable
  Make the engine database agnostic
  Make the library independent of the runtime
  Isolate OS-specific code
  Separate the platform code from the shared logic
  Postgres-only SQL in the generic repository
  MySQL syntax is used outside the adapter
  Hard-coded OpenAI assumptions throughout the agents
  Provider details leak through the common interface
  Leaky abstraction in the cache layer
  Driver types are exposed in the public API
  Reduce coupling between the UI and the persistence layer
  Tight coupling to Firebase
  Avoid vendor lock-in
  Portability audit
  Improve portability to the BSDs
  Code assumes glibc
  Too reliant on Docker being present
  Layering violations between domain and infrastructure
  Handlers bypass the repository and talk to the database
  refactor: hide the vendor client behind an interface
  Untangle the GitHub API from the sync logic
  Cloud-neutral deployment: what stands in the way
  how deep does Mongo go in this codebase
  are we stuck on Heroku
  how locked in are we
  how much work would it be to leave Twilio
  what would it take to run on Windows too
  what stops us from swapping the message broker
  could a customer bring their own database?
  can we change model vendors without a rewrite
  we might move from SQLite to Postgres next year, what will hurt
  legal wants an exit plan from Azure, find what binds us
  prices went up, so how hard is it to ditch Algolia
  before we port to wasm, find the native-only bits
  list each place that calls the Anthropic SDK directly
  which files know that we use DynamoDB
  who imports psycopg outside the db package
  the SDK's exceptions bubble all the way up to the views
  Kafka concepts have seeped into every service
  there's an if-postgres-else-sqlite in dozens of places
  cfg(target_os) is scattered everywhere
  we shell out to Linux tools all over the place
  forward slashes and /tmp are taken for granted
  we claim to support any backend but I doubt it
  is the adapter really the only thing that touches the vendor
  do our ports and adapters hold up
  is the interface truly generic or only shaped like Stripe
  check the boundaries between core and integrations
  does the domain layer stay free of framework code
  I can't test anything without a real cloud account
  everything is welded to Electron
  the app is glued to one payment processor
  see how entangled we are with Salesforce
  audit our abstractions
  coupling check on the persistence code
  find platform dependancies and vender specific stuff
  look for implementation details escaping their module
  We may need to run in a customer's own data centre. Which parts would fall over without our cloud?
  We picked Firestore in a hurry and I worry that it has spread into everything. How bad is it?
  if we ever had to go on-prem, where would it hurt
  the Stripe SDK is imported in thirty files
  how much of our SQL would only run on MySQL
  raw queries have spread outside the data layer
  Remove the hard dependency on X11
  Introduce an abstraction over the LLM provider
  Abstract the storage layer so that other databases can be used
  Core should not depend on the web framework
  Platform abstraction layer
  Backend-independent query building
  Get rid of Linux-only assumptions
  vendor coupling
  look at our lock-in
code_philosophy_review: |
  The plugin architecture is over-engineered
  Overly complex class hierarchy for a simple task
  Too much indirection in the request pipeline
  Too many layers between a click and the database
  Unnecessary abstraction in the storage code
  Question the need for all these traits
  Is the strategy pattern overkill here?
  Premature generalisation in the exporter
  Needless complexity in the build system
  Excessive boilerplate for trivial operations
  Review for simplicity
  KISS review
  it takes nine files to add one field, is that sane
  I have to jump through six classes to see what one call does
  managers, providers, factories, builders, and none of them do anything
  every interface has exactly one implementation
  a microservice for each table seems nuts to me
  we wrote a rules engine for three rules
  generics on top of generics on top of macros
  this reads like enterprise Java
  did I get carried away with this design
  am I overthinking this code
  have we gone too far with clean architecture
  is this much structure warranted for a script
  could this be a plain function
  couldn't this just be a loop and an array?
  would a junior understand any of this
  what would a grumpy game programmer think of it
  what would Jonathan Blow make of the ECS
  channel Casey Muratori and look at the tokenizer
  Blow-style review of this diff
  ask Blow
  semantic compression pass
  data-oriented critique of the object model
  tear this module apart
  rip into my code, don't be nice
  no sugar coating: is this good code or architecture theatre
  give me a frank opinion on how complicated this is
  call out the cleverness
  point out the abstractions that don't pay for themselves
  which layers could we simply remove
  is all this flexibility ever used
  we built for scale that we'll never have, take a critical look
  the AI wrote 800 lines for a tiny feature, is it bloated?
  this PR smells like resume-driven development
  does this solve the actual problem or an imagined one
  how much of this is essential and how much is ritual
  sanity check: too elaborate?
  the middleware stack is a Rube Goldberg machine
  convince me that we need the mediator
  second opinion on whether the design is heavier than the problem
  is it overenginered
  review the code for speculative generality
  spot the hidden costs behind these nice-looking wrappers
  I think there's a much dumber way to do this, is there?
  old-school minimalist review of the server
  I spent a week on a generic pipeline and it handles two cases. Was that a mistake?
  A colleague thinks that my design has far too many moving parts, and I'd like an outside view
  look at the new module and say if it is more complex than it has to be
  Simplify the over-engineered event system
  Reduce over-abstraction in the service layer
  could this be a third of the size
  what here would you throw out
  is it over-engineered
  check for over-engineering
spec_refinement: |
  Spec does not say how ties are broken
  Spec is silent on duplicate headers
  Ambiguity in the grammar for comments
  Unclear wording in section 4.2
  Clarify the meaning of "active" in the session spec
  Clarify how retries interact with deadlines
  Clarification needed: order of evaluation
  Behaviour on overflow is not specified
  Underspecified: what a client does on a partial response
  Specify the error codes
  Specify what happens when both options are set
  Define the semantics of cancellation
  Define the wire format
  Missing definition of "owner" in the spec
  The specification contradicts itself about defaults
  Spec: handling of unknown fields
  spec: add a section on versioning
  RFC: a permissions model
  Design: multi-region replication
  Design doc for the new scheduler
  Write a specification for the file format
  Draft the requirements for guest checkout
  Create a technical design for audit logging
  Formalise the handshake
  Complete the unfinished parts of the protocol spec
  Resolve the open questions in the migration RFC
  Improve the spec's treatment of failure modes
  Finalize the v2 API spec
  Expand the storage spec with examples and limits
  is it a MUST or a SHOULD? the text can be read both ways
  the draft only covers the happy path
  this spec is three bullet points, make it real
  I dumped my thoughts in specs/sharing.md, knock them into shape
  turn these meeting notes into a spec
  the requirements are fuzzy and the devs keep asking me questions
  the requirements for search are only half written
  nobody could build from this document as it stands
  is the checkout spec ready to hand to an engineer
  review the sync spec for holes
  stress test the design before we commit to it
  find what we forgot in the proposal
  have an engineer and a reviewer go a few rounds on the spec
  take another pass over the alerts spec
  polish the PRD
  harden the design for the job queue
  sharpen the acceptance criteria
  work out the edge cases for refunds on paper
  think through how sharing should behave, don't write code
  let's figure out the design of offline mode first
  help me decide what the API should look like
  what should happen if two people edit at once? write it down properly
  we never settled the states and transitions of an upload
  we need a spec for bulk import
  there's no spec for notifications yet, start one
  new spec: workspace templates
  design the plugin system
  pin down the rules for name collisions
  fill in the blanks in the rollout design
  the spec hand-waves over authentication
  the memory limits section of the cache spec is vague
  the data model part of the orders spec needs more detail
  the spec for the terminal view doesn't cover resizing
  get the design doc to a state where it can be implemented
  refnie the specificaton for tags
  specs/views/home.md needs work
  I wrote a first draft of the comments spec last night. It needs someone to find what I missed.
  We keep going in circles about how invitations expire, so get it written down exactly
  The doc explains adding members but says nothing about removing them
  read the upload spec and point out what's unclear
  Add the missing status codes to the specification
  Add a section on errors to the spec
  Update the spec to describe the new field
  update the spec for the search view
  Small fixes to the spec's wording
  docs(spec): explain the retry rules
  Spec should state the maximum length
  Spec for the import format
  finish the alerts spec
  firm up the spec
  pin down the spec for drafts
spec_maintenance: |
  Specs are out of sync with the code
  Spec no longer matches the implementation
  Specification is outdated after the rewrite
  Bring the specs up to date with what shipped
  Update the specs to reflect the current behaviour
  Update the spec so that it matches the code
  Reconcile the design docs with the codebase
  Align the specs with the new module names
  Dead links in the specification
  Broken anchors between spec chapters
  References to sections that no longer exist
  Dangling references in the design documents
  Wrong section numbers in cross-references
  Inconsistent terminology across the specs
  Two specs describe the same feature differently
  Duplicate content across spec files
  Archive superseded RFCs
  Remove obsolete design documents
  Reorganise the specs directory
  Spec status headers are stale
  Spec audit
  Spec housekeeping
  Spec coverage report
  docs: audit for drift against the source
  Documentation audit: find pages that describe removed features
  The docs and the code disagree in many places
  Review all ADRs for ones that have been overtaken
  which specs are lying
  which of our design docs can still be believed
  how stale is the specs folder
  is anything in specs/ dead
  are there features that no spec covers
  do the specs agree with one another
  do the file paths mentioned in the specs still exist
  we shipped a lot this quarter and never touched the specs
  we deleted the old importer, which documents still mention it
  after the reorg the specs probably point at the wrong places
  the code moved on and the specs didn't
  a new hire followed the specs and half of it was wrong
  there are eighty spec files and no one knows which matter
  some specs are enormous and some are stubs, sort out the collection
  take inventory of the specifications
  compare every spec with the source
  go through all the RFCs and mark which are implemented
  check parent and child links in the specs
  time for the periodic spec check
  garden the spec tree
  make sure the specs are consistent before the release
  verify that the specifications still describe reality
  tidy up the specs
  lint the spec corpus
  audti the specs
  check the spec against the code for drift
  are our workflow definitions compliant
  do all the workflow files have the required sections
  We moved a lot of code last sprint and I'm not sure that the specs followed. Could you take a look?
  I opened three specs today and all three described things that no longer exist
  Spec and implementation have diverged
  Sync the specification with the implementation
  see if the specs are still right
  check that it doesn't contradict the other specs
  bring the specs back in line
  stale specs
spec_driven_feature: |
  Update the spec and the implementation for the new token format
  Change the default sort order in the spec and the code
  Spec and implement webhooks
  Spec + implementation: scheduled messages
  Implement the sharing spec
  Implement the changes from the revised protocol spec
  Implement section 5 of the sync specification
  Build what specs/alerts.md describes
  Bring the code in line with the new spec
  Redesign the permission system, specs included
  Redesign the navigation across specs/views
  Rearchitect ingestion, design doc and code together
  Consolidate the settings and preferences specs and rebuild the screen
  Overhaul the editor: proposal, spec, code, validation
  Breaking change to the config format, needs the spec updated along with the parser
  Spec-led rewrite of the exporter
  SDD: team billing
  add the new state to the spec, then to the state machine
  write it into the spec and then make it so
  describe the new flow in the spec, then build it
  edit the spec to allow several owners and carry that through to the server
  alter the specification for expiry and apply it to both clients
  the spec says ten items but we now want fifty, change both
  the spec says deletes are permanent; we want a trash can, so revise it and the code
  product changed their mind on trials, so spec and code both have to move
  this alters specified behaviour, do it properly from the spec down
  we do specs first here: add read receipts
  I want tags to work differently, begin with the spec and end with working code
  take dark mode from spec update to commit
  drive this from the spec: per-user quotas
  go through the spec for this one, then code it
  add bulk edit, and make sure that the spec is updated with it
  ship saved views with the spec changes they need
  introduce roles, with the specification amended first
  rework search and its spec
  replace polling with push in the design doc and in the app
  fold the two dashboards into one, starting with their specs
  split the home view in two, in the spec and in the TUI
  new TUI screen for approvals, as laid out in its spec
  the spec for the log viewer is approved, now build it
  turn the finished design doc into code
  change the notifications feature to batch by hour
  change the way the export feature picks columns, it's all specified in specs/export.md
  keep spec and code in lockstep while adding coupons
  udpate the spec and implment soft delete
  Trials should last two weeks, not one. Revise the billing spec and then make the code agree.
  I want to change how folders are shared. Do the spec, then the implementation.
  add favourites to the spec and build them
  rewrite both views' specs as one and then redo the implementation
  let's do reactions spec-first
  Implement the new handshake as specified in the design doc, and update it where needed
tui_testing: |
  Add snapshot tests for the TUI
  TUI integration tests
  End-to-end tests for the terminal interface
  test(tui): cover the settings dialog
  Golden file tests for each screen of the terminal app
  Automated TUI testing with a pseudo-terminal
  Headless tests for the Textual widgets
  Test plan: keyboard navigation
  Test key handling in the interactive mode
  Test the interactive prompts with expect
  Test terminal resize behaviour
  Test rendering at different terminal sizes
  Manual test of all TUI views
  The TUI has no tests
  Regression suite for the terminal screens
  Improve TUI test coverage
  put the TUI through its paces
  take the terminal app for a spin
  fire up the TUI and try to break it
  act like a user in the console interface and note what's off
  hammer the keyboard in each view
  hit every shortcut on the help page and see if it does what it says
  open each menu, pick each item, tell me what fails
  type a query, press Enter, and check what the list shows
  see whether page up and page down work in the log pane
  check that q quits from every screen
  does tab cycle through the panels?
  can you get from the home screen to settings with the keyboard alone
  does the terminal UI behave as specified
  check the TUI against the view specs
  where does the real TUI differ from its spec
  is the terminal interface faithful to the design doc
  walk the state machine of the TUI with real keystrokes
  script a session through the onboarding screens
  record what the screen shows at each step in tmux
  use send-keys to go through the delete flow
  run scenario 4 again
  run the screen tests for the jobs view
  do a full test pass on the terminal front end
  exploratory testing of the curses UI
  come up with test cases for the TUI and run them
  test the browse mode
  tui tests
  tets the termnial ui
  Launch the terminal app, go to settings, press s and see that it saves
  I'm not convinced that the shortcuts all work, so go through each screen and try them
  exercise it in the terminal
  test the TUI against the spec
tui_validation: |
  Validate the TUI after the layout refactor
  Verify TUI rendering after the dependency upgrade
  Manual verification of the new terminal theme
  Post-merge TUI check
  Confirm the fix for the flickering footer
  Verify that the redesigned list view works
  Visual check of the updated terminal screens
  I rewrote the input handling, is the TUI still fine
  I've redone the tabs, check that nothing looks broken
  I touched the draw code, have a look at the result
  we've swapped the table widget, see that it still displays properly
  just added a confirmation prompt, check it shows up right
  pushed some changes to the status line, eyeball them for me
  the new pane is in, does it behave
  my refactor shouldn't have changed anything visible, prove it
  that's the search overlay done, now check it
  the feature is finished, validate the interface
  the agent edited the views, make sure it didn't wreck them
  someone changed the keymap last night, is everything still reachable
  after the rebase, do the screens still draw correctly
  now that the wizard has a third step, check the flow still holds together
  did the resize fix actually work in the terminal
  did I break any shortcuts
  has this branch changed how the TUI looks
  any visual regressions from my commit?
  check my TUI work
  look over what I did to the terminal dashboard
  review the TUI changes in this PR by running them
  make sure the borders line up after my padding tweak
  ensure the popup is centred now
  confirm that focus returns to the list since the fix
  sign off the terminal UI before we release
  quick smoke check of the TUI
  is the TUI good to ship
  validate the home screen
  validate the terminal UX against the style guide
  verify the TUI
  valdiate the tui chnages
  I reordered the columns and changed the highlight. Could you check that the TUI looks as it should?
  We merged the popup work an hour ago. Start the terminal app and confirm that all is well.
  make sure it renders correctly
  validate the screens
  verify that nothing else broke in the TUI
documentation: |
  Document the retry options
  Docs: add a page about authentication
  docs: explain how plugins are loaded
  README lacks a quick start
  Add a section on backups to the manual
  Write a user guide for the importer
  write docstrings for the public functions
  we need onboarding docs for the data pipeline
  write the release notes for 2.0
  Documentation for the webhook payloads
"": |
  what's for lunch
  good night
  cheers, that worked
  nice one
  lol
  yes
  no, the other one
  hmm
  are you there?
  who are you
  what model are you
  sorry, wrong window
  test
  asdf
  what day is it
  how tall is Everest
  who invented the transistor
  what's 15% of 240
  how many ounces in a pound
  is it going to snow this weekend
  any good films on tonight
  play some music
  set a timer for ten minutes
  find me a cheap hotel in Rome
  get me a taxi to the airport
  suggest a gift for my sister
  come up with a name for our team
  write a sonnet about databases
  write a rap about Postgres
  tell a story about a robot
  compose a toast for a wedding
  draft a reply to this recruiter
  write a LinkedIn post about our funding
  write my self-review for HR
  prepare slides for the all-hands
  make an agenda for the retro
  proofread my cover letter
  plan the team offsite
  help me with my tax return
  work out a marketing plan for spring
  estimate our hiring needs for next year
  create a workout routine
  build me a meal plan
  fix my bike's brakes
  my printer is jammed
  the office wifi is down
  my monitor keeps flickering, should I return it
  I forgot my email password
  unlock my account
  approve my holiday request
  file my expenses
  cancel my gym membership
  reschedule the one-to-one
  ping Dana about the contract
  post this in the team channel
  forward the invoice to accounting
  audit our travel spending
  review this rental contract
  check the train times
  validate my parking ticket
  design a poster for the hackathon
  clean up my desktop
  define serendipity
  test my Spanish vocabulary
  how can I improve my memory
  how much RAM should my next laptop have
  compare the specs of these two cameras
  what type of dog is best for a flat
  which terminal does my flight leave from
  what is a monad
  what are generics for
  explain garbage collection like I'm five
  explain the CAP theorem
  how does TLS work
  how do B-trees stay balanced
  what does idempotent mean
  when should one use a struct instead of a class
  Postgres or MySQL, which do you prefer
  tabs or spaces
  is Python slower than Java
  is it worth learning Haskell
  what's new in the latest React
  pros and cons of microservices
  best way to learn Kubernetes
  how do I list hidden files
  how to rename a git branch
  what's the command to untar a file
  give me a regex for postcodes
  what does this repo do
  give me a tour of the codebase
  where is the main function
  which file handles routing
  who last touched the parser
  what changed since Monday
  what licence is this under
  how do I run this locally
  show me the open pull requests
  list my branches
  stash my changes
  check out the release branch
  revert the last commit
  merge the PR
  force push it
  tag v1.2 and publish
  roll back production
  scale the cluster to five nodes
  renew the TLS certificate
  back up the database
  tail the server logs
  is the site up?
  kill whatever is on port 3000
  ssh into the build box
  give Priya admin rights
  close all stale issues
  assign this to me
  how many users signed up last week
  pull last month's revenue numbers
  Is this repository abandoned?
  State of the project
  Future direction
  Call for contributors
  New maintainer wanted
  Community meeting, March
  Monthly sync agenda
  Conference talk proposal
  Donations
  How can I sponsor you?
  Request to relicense under MIT
  How should I cite this work?
  Comparison with other libraries
  Who is using this in production?
  Show and tell: my weekend project
  Great work!
  Just wanted to say thanks
  Hello from a new user
  Help
  Question
  General feedback
  Invite link has expired?
  Please publish a new version
  ETA for 3.0?
  Transfer the repo to an organisation
  Code of conduct report
  Newsletter, issue 12
  Reading list
  Job opening: senior engineer
  Can I take this for Hacktoberfest?
  will it rain in Lisbon tomorrow?
  tell me a joke
  thanks, that is all for today
  hello there
  good morning, how are you
  who wrote this file?
  what time is the standup
  book a meeting room for Thursday
  order lunch for the team
  write a poem about autumn
  translate this paragraph into German
  what is the capital of Peru
  recommend a good book on compilers
  what is the difference between a mutex and a semaphore?
  how do I undo my last commit
  explain what this regex does
  what does this function return?
  where is the config file loaded?
  push my branch to origin
  rebase onto main
  commit this and open a pull request
  show me the git log
  deploy to production
  restart the staging server
  rotate my API key
  send an email to the customer about the outage
  draft a tweet announcing the launch
  summarise this thread
  how many lines of code do we have
  which laptop should I buy
  is this project still maintained?
  Question about the licence
  When is the next release?
  Release 2.4.0
  Weekly meeting notes
  Looking for maintainers
  Thank you for this great library
  How to install on a Raspberry Pi?
  Can I use this commercially?
  Roadmap discussion
  invite Sam to the repository
  give me a recipe for pancakes
  convert 30 miles to kilometres
  plan my trip to Japan
  never mind
  ok sounds good
  what can you do?
  should I learn Go or Rust
  list the files in this folder
  install the dependencies
  my memory is terrible, remind me to call the dentist
  what are the specs of the new phone
  which terminal emulator do you like best
  help me prepare for an interview
  calculate our cloud bill for March
  who won the match last night
  write a birthday message for my colleague
  make a reservation for six
  create a calendar invite for the retro
  add milk to my shopping list
  fix my sleep schedule
  design a logo for the company
  review my essay
  check my inbox
  how does the borrow checker work?
  why is the sky blue
  what's the best editor for Python?
  Any plans for a mobile version?
  Project status?
  cut a release and announce it
  which branch am I on
  open the project in my editor
  walk me through how this repository is laid out
  how does authentication work here?
  can I get access to the staging database
  I am going home, see you tomorrow
  take that back
  start the dev server
  set up a meeting with sales
  what is heap memory
  write an announcement for the blog
  run the app
  merge my branch
  explain the difference between a struct and an enum
  what does the heap do in a program
  what specs do I need for a video editing machine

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
  people keep asking for a way to print their list
  the unread badge stays even when there's nothing new
  it would be handy if it reopened where I left off
  nothing happens when I click the avatar
  we're emailing people who opted out
  we keep sending the same reminder every hour
  this method is far too long, split it up
  some accounts show a birthday in 1900
  let me choose several tags at once
  it should keep working when the wifi drops
  big numbers are shown without separators
  the old company name is still on the login page
  the same parsing code is copy-pasted in three commands, pull it into one function
  quieten the console output
  pressing escape in the search box closes the whole app
  pressing enter on an empty list panics
  hitting tab skips the second field
  when I press the down arrow the selection jumps two rows
  the TUI list should loop back to the top
  the TUI needs a way to rename items
  the TUI should show a spinner while loading
  Terminal size is detected wrongly
  Colours are not displayed properly in some terminals
  Layout is messed up on wide terminals
  UI is distorted after resizing
  Wide characters are not rendered correctly
  the spec says 201 but the endpoint returns 200, fix the endpoint
  our output doesn't follow the spec for empty values, correct the code
  cloning a board should copy its labels as well
  copy the link to the clipboard on click
  the memory option is not passed to the container
  put the design's title in the file name
  require a login for the schema endpoint
  move our text messages over to Vonage
  keep backups in a bucket instead of locally
  get it working on Postgres
  get bulk upload working
  get the build going on Apple silicon
  the phone number check is too strict
  phone field rejects spaces
  the test for invoices fails now and then
  a test is failing on main
  Flaky test in the scheduler suite
  the chosen model isn't remembered
  I want a command that lists the plugins
  I need a button that resets the filters
  long titles push the icons out of view
  simultaneous edits clobber each other
  rename the confusing variables in the lexer
  offer a way to pause a download
  we should log people out after an hour
  After merging two records their notes are doubled
  Let users merge duplicate entities
  Entity search ignores aliases
  Single entry point for sending notifications
  Add stale branch detection
  Router improvements
  Editor enhancements
  Minor UI tweaks
  Various fixes for the importer
  Increase the default buffer size
  Raise the upload limit
  the page takes the wrong language from the browser
  my changes get lost if the session times out
  customers see each other's carts, this is urgent
  the chart shows yesterday's numbers until you reload
  the total at the bottom doesn't include tax
  prices are rounded the wrong way
  the team page lists people who have left
  the calendar starts the week on the wrong day
  meeting times are off by an hour for guests
  order confirmation never arrives
  the music keeps playing after you close the player
  it asks me to log in again every few minutes
  you can submit the form with no name
  the installer leaves a broken shortcut
  there's no feedback after you hit save
  it's impossible to tell which row is selected
  wouldn't it be nice to drag cards between columns
  any way we could show the author next to each entry
  how about a weekly digest email
  why not let guests comment
  can it also read from stdin
  could you stop it from beeping
  have it retry a couple of times before giving up
  teach the parser about trailing commas
  give each workspace its own colour
  start recording who changed what
  stop showing the banner once it's dismissed
  bring back the compact view
  swap the two buttons round
  put a clock in the corner
  the API hands back a 200 with an error inside
  the migration locks the table for minutes
  one bad row aborts the entire import
  the app forgets my settings on every update
  this module is hard to read, restructure it without changing behaviour
  move the validation out of the view and into the service
  turn these callbacks into promises
  hide the provider's logo on the login screen
  the cache serves old prices
  the queue stalls when a job throws
  look at why the avatars are squashed
  see why the button is greyed out and fix that
  can you take care of the crash on startup
  validate the address and then save it to the database
  TUI: read-only mode for shared boards
  Wrap-around navigation in the TUI menu
  Live refresh in the terminal dashboard
  Tags in the TUI detail popup
  Core: storage for drafts and their history
  Domain model and persistence for invoices
  Adopt signed releases in CI
  Pin the CI runner to an older image
  Remote branch lookup for open tasks
  Badge styling
  Take a lock while allocating order numbers
  Optimize image loading on the home page
  Parse dates with ISO semantics
  API tools and schemas for the new summary field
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
  by Monday morning the process has taken over the whole machine
  a tiny input shouldn't need this much space to process
  we rebuild the same strings on every redraw
  objects stay alive long after the request has finished
  big values are passed by value all over the place
  what's the most compact way for us to store all these nodes
  the nodes run out of room every night and get restarted
  we create and discard thousands of objects per second
  more time goes on freeing things than on the real work
  the test runner is shot by the kernel partway through
  nothing is ever evicted, so the map only gets bigger
  make the decoder leaner
  the indexer is far too heavy for what it does
  large arrays get duplicated whenever they cross a module
  the runtime spends ages in collection pauses
  we slurp entire files where we could stream them
  the browser tab gets heavier and heavier until it dies
  our footprint has tripled since last year and nobody knows why
  it ran fine on the small instance before, now it needs the extra large
  the phone app is terminated for using too much
  why does the binary take up so much once it's running
  look for things that we keep around and never use again
  each connection costs us a couple of megabytes, which seems a lot
  see whether the event loop makes a new buffer every time round
  I bet that we're building lists only to throw them away
  it chews through RAM like there's no tomorrow
  long-running workers get fatter with every job
  what's holding references to closed documents
  track down whatever makes it inflate overnight
  htop shows us at the top of the list by a mile
  the resident size never plateaus
  we can only fit three instances on a host and should fit ten
  go looking for cheap wins in how we handle strings and vectors
  scanning a large repository brings my 16 GB machine to its knees
  Activity Monitor says we're using more than Chrome
  the batch job dies without a message on the biggest customer, I suspect that it runs out of space
  are there hidden copies in the serialization path
  how much are we wasting on per-row overhead
  everything is wrapped in Arc and cloned, is that costing us?
  reduce the pressure that we put on the allocator
  Constant memory use for large streams
  Keep memory bounded while importing
  Make the parser less memory hungry
  Memory blows up with many small files
  RAM is not given back after closing a project
  Unbounded growth of the pending queue
  Large heap retained by the history
  Slow and memory-intensive on big schemas
  Speed up the hot loop by allocating less
  Performance degrades as the session goes on
  see where the bytes are going
  make sure that it isn't wasteful
  find out why it is so big when running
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
  we have four things called Account and each is a little different
  adding one attribute means touching six nearly identical classes
  which of our main objects could we do without
  the number of record shapes has exploded
  a lot of the properties belong to features that are long gone
  there's an old, a new and a newer version of the same message
  each route defines its own copy of the same payload class
  some classes map to tables that don't exist any more
  no one remembers why we have both Person and Contact
  the way we represent payments has grown haphazardly
  several enums have members that are never produced
  give me an overview of every record type and which could be folded together
  the models package is where old ideas go to die
  so much conversion code between lookalike types
  the same value is an int in one struct and a string in the next
  one class knows about everything in the system
  are we representing the same concept in two ways
  thin out the data classes that are barely used
  the old importer left its structs behind
  lots of columns that are always empty
  our types are a jumble
  which structs could we drop
  the object model has sprawled
  I can never tell which Config type a function wants
  we have Item, ItemData, ItemInfo and ItemDetails
  there are interfaces that differ by a single optional field
  see if our entities still reflect how the business works
  the database has accreted tables like barnacles
  a third of these fields are marked deprecated
  the core types have become grab bags
  go over how our data is structured and suggest what to trim
  parallel class hierarchies that mirror each other
  are there any types that are defined and never instantiated
  look for fields that always hold the same value
  the request, domain and storage versions of each thing are identical, do we need all three
  our type aliases have aliases
  too many ways to describe a user
  what can be deleted from schema.prisma
  the structs have drifted from one another after years of copy and paste
  I removed the feature but I doubt that I got all of its types
  the protobuf definitions are full of reserved and forgotten fields
  time to pay down the debt in our models
  Rationalise the event types
  Overlapping structs for the same resource
  Collapse the three result types into one
  Schema cleanup: drop unused tables
  Refactor models to remove duplicated attributes
  Data structures need reorganising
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
  how much would have to change if we used another database
  would it run against an open-source model or is it all built around one API
  a big customer is on Google Cloud and we have only ever run on Amazon
  region names and queue URLs turn up in the business rules
  the generic layer isn't generic, it has engine-specific statements in it
  where do we take it for granted that this is a Mac
  I'd like us to be free to leave our auth provider
  does the rest of the app know which broker is behind the interface
  our interface is just one supplier's API with the names changed
  how hard would GitLab be, given the way that we use GitHub
  the domain package imports the database driver
  what would break on another operating system
  I want to be able to replace the mail service without touching its callers
  we check the provider's name in conditionals all through the code
  are the seams where they'd need to be to change the storage engine
  we advertise that we run anywhere, see if that's so
  we've bet everything on one vendor, how exposed are we
  web framework objects are passed right down into the core
  someone used BigQuery functions in the shared code, are there other cases
  what keeps us on Linux
  could we run air-gapped or are the hosted services wired in too deep
  if our supplier doubled its prices could we walk away
  how replaceable is the payment gateway
  is the choice of database an implementation detail or has it got everywhere
  the wrapper exists but half the code goes around it
  find code that reaches past the storage interface
  which modules would survive a move off Node
  we only ever tested on x86, what's specific to it
  assess how ready we are for a second backend
  one vendor's error codes are handled all over the application
  the tool only works with one brand of model and I want to know why
  show me every place where the cloud shows through
  I suspect that our SQL isn't as standard as we think
  moving to a different ORM: how big is the blast radius
  are we too cosy with Cloudflare
  is anything in core aware of the terminal or the browser
  check that nothing above the driver layer is engine-specific
  how intertwined are the app and its hosting
  what ties us to this database
  how hard would it be to get off Oracle
  Provider abstraction for embeddings
  Generalise the storage interface beyond S3
  Support for other databases is blocked by Postgres assumptions
  Remove OS assumptions from path handling across the codebase
  Dependency inversion for external services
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
  three hundred lines to parse two flags, really?
  does it have to be this elaborate
  we seem to be solving problems that nobody has
  is the service layer anything but fluff
  an interface, a base class and a factory, all for one implementation
  would an OOP sceptic be right about this code
  I get lost in all the hooks and registries, is the code to blame
  we have extension points that will never be extended
  did two components really need an event bus between them
  what's the simplest version of this and how far off are we
  show no mercy to this design
  which parts are only there to look smart
  there is more configuration than behaviour in this thing
  somebody has clearly just discovered design patterns, look at their PR
  we pay for options that nobody wanted
  judge this by the keep-it-simple rule
  do these layers do anything or only pass calls along
  it works but it seems like a lot for what it does
  is this a sledgehammer for a nut
  have I built a cathedral where a shed would do
  I need someone to tell me if this is silly
  the code is very clean and I can't understand any of it
  everything is injected and nothing is readable
  how would a pragmatic C programmer write this
  could half of these classes just not exist
  am I future-proofing too much
  tell me straight whether this framework of ours should exist
  we abstracted before we had a second use case
  ten files for a to-do list seems excessive
  review this with a bias towards deleting things
  look for complexity that we brought on ourselves
  a reviewer called it a lasagne, are they right?
  the indirection makes debugging miserable, is any of it needed
  is the state machine library too much for three states
  give it the no-nonsense performance programmer treatment
  does the amount of code match the size of the problem
  this is all scaffolding and no building
  see if it's overbuilt
  Remove needless layers of abstraction
  Architecture is more complicated than the problem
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
  the write-up for sharing leaves too much unsaid
  I have a one-page outline that has to become something that engineers can build from
  before work starts on exports, make sure that we have thought of everything
  the design never covers what happens on failure
  go back and forth on the proposal until it holds up
  testers can't derive any cases from these requirements
  help me think through how comments ought to work
  the draft is all maybes and probablys
  challenge the assumptions in this design
  we have to agree on the precise behaviour of merging and write it up
  the migration plan has many unanswered questions
  make the spec so precise that anyone would build the same thing
  I sketched an API, tell me what I haven't considered
  beef up the part of the design about retries
  the interface between the two services is only loosely described
  the document trails off halfway
  the requirements are all adjectives and no numbers
  I want a design that we can review, not an implementation
  round out the spec
  get the design solid
  get the spec into shape
  think through the requirements and write them up
  my notes on the feature are a brain dump, make them rigorous
  what questions would an implementer have after reading this spec
  the PM's brief is too loose to estimate
  we know roughly what we want from search but not the details, let's work them out
  map out all the states and error cases for checkout before we start
  is there anything that this RFC forgets
  the proposal needs another round before sign-off
  write down exactly how permissions are meant to work
  plan how the feature should behave, no coding for now
  the spec leaves the ordering up to the reader
  the rules for expiry are described in two ways in this spec
  let's scope out the reporting feature properly
  I need the blueprint for the new importer finished
  specs/api.md is a skeleton
  Spec lacks detail on authentication
  Undefined terms in the specification
  What does the spec mean by "recent"?
  Specify limits for header size
  Proposal needs concrete examples and error handling
  rework the weakest spec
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
  I can't tell which design documents describe the system that we have
  the specs directory has become a junkyard
  so much has changed that the written designs can't be right any more
  do the documents in specs still line up with the source
  several specs refer to others that are gone
  what was built but never written up, and what was written up but never built
  a couple of specs cover the same ground
  report on the condition of our specifications
  old design docs keep misleading people
  nobody has looked after the specs for months
  sort the specs into done, in progress and abandoned
  the spec index misses many of them
  do the specs call things by the same names as the code
  weed out the obsolete design documents
  is what we wrote down still how it works
  have the specs fallen behind
  the architecture docs say one thing and the repository another
  search all the specs for conflicts between them
  we renamed a lot of things and the documents haven't caught up
  the written record and the code have parted ways
  which documents can be thrown away
  see that every spec still has code behind it
  after this refactor, which design docs need touching
  our specs have rotted
  do a consistency pass over all the design documents
  the docs folder describes last year's product
  the same thing is specified in three files
  keep the spec collection honest
  Docs are out of date with the code in many places
  Stale documentation across the repo
  Design docs do not reflect the current architecture
  Spec files reference removed modules
  bring the design docs up to date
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
  update the spec and implement soft delete
  Trials should last two weeks, not one. Revise the billing spec and then make the code agree.
  I want to change how folders are shared. Do the spec, then the implementation.
  add favourites to the spec and build them
  rewrite both views' specs as one and then redo the implementation
  let's do reactions spec-first
  Implement the new handshake as specified in the design doc, and update it where needed
  invites are going to work differently: write the design down and then build to it
  update the document and change the behaviour in one go
  rethink the wizard, from its spec outwards
  the spec allows one owner and we need several, take that all the way to code
  begin with the specification for timeouts and bring the client along after
  combine the two screens, both of which have specs that need redoing
  implement just what the new spec says
  this is specified behaviour, so spec and then code please
  modify the rules in the spec and follow up in the implementation
  we agreed on new states; record them in the spec and make the service follow
  roll out the redesign, specs and all
  do it the proper way round, spec before code
  turn the approved RFC into a working feature
  evolve the feature with its spec as the source of truth
  new spec, new code, then verify
  add it both to the design doc and to the product
  reflect the new pricing rules in the spec and in the app
  the behaviour and its specification both need to change
  get the spec to say that archived items are hidden and then hide them
  extend the protocol with a ping message, in the spec and in both ends
  I want the specs to lead this change and the code to follow
  replace the old flow with the new one everywhere: specification, code and tests
  deliver the feature described in the design doc
  we're reversing the decision in the spec about soft deletes, change it and the code
  restructure the views as set out in their specs
  make the app match the updated spec
  propose, specify and build multi-currency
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
  behave like a user and wander around the terminal app
  does each key in the help bar really do something
  go through the main flows of the console app and note anything odd
  start it in tmux and see whether you can add and remove an item
  I want a repeatable script that visits every interactive screen
  see what happens if you press keys while it's loading
  try the interface in a very small window and a very large one
  is there a screen that you can't get out of
  check that the terminal app does all that its spec promises
  nothing tests the interactive mode automatically
  make sure that every menu entry in the TUI leads somewhere
  test the search box by really typing into it
  give the text interface a thorough workout
  try it all out in the terminal
  run through the TUI
  play with the file browser and report any bugs
  simulate a user going from login to export in the terminal
  check every screen transition with real key presses
  can everything be reached without a mouse, try it
  feed it a sequence of keys and compare the screens
  try out all the dialogs
  kick the tyres on the terminal client
  test how the panes respond to resizing
  find bugs in the TUI by using it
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
  I moved the panel to the other side, does it all still hang together
  the rewritten dialog is on my branch, see that it behaves
  just landed new colours, check that I haven't made anything unreadable
  I fiddled with focus handling and want to be sure that navigation survived
  we've finished the screen, confirm it's what was asked for
  after the widget upgrade, look at whether the screens are all right
  can you confirm that the header change came out right
  I think that I fixed the overlap, please confirm it in the running app
  the new shortcuts are in, make sure that they don't clash with the old
  my last commit touched the rendering, does anything look off
  tweaked the layout for small windows, is it OK
  the list has grouping now, verify that on screen
  is the terminal interface still healthy after all this refactoring
  validate what I just built
  reworked the tabs today, give them a quick look before I push
  the spinner was replaced, make sure that it shows and goes away
  I've been editing ui.rs all afternoon, check that I didn't wreck anything
  we changed how the panes split, see that they draw right
  confirm that it behaves in the terminal
  check that the TUI still looks right
  the menu got two new entries, are they displayed and selectable?
  PR 42 changes the status bar, check it visually
  added scrolling to the help view, does it work as it should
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
  merge my branch
  explain the difference between a struct and an enum
  what does the heap do in a program
  what specs do I need for a video editing machine
  what does the billing module do
  can you explain how the cache works here
  walk me through the login code
  why did we choose this library
  how do I get my environment set up
  commit this and push it
  open a pull request
  who would be a good reviewer
  what was I doing last week
  remind me what a closure is
  which is quicker, a map or an array
  how many lines are in this project
  how many tests are there
  translate this message into Spanish for a customer
  any advice on giving feedback
  looks good, thank you
  order some keyboards for the new starters
  what did we spend on cloud last month
  where are the credentials kept
  arrange a meeting about the design
  I can't recall what that tool was called
  what's a good font for coding
  summarise this article
  launch a new virtual machine
  forget about it
  what should I do next
  how do I use the parse function
  is there an example of using this with React
  does this library support Python 3.12?
  what's the recommended way to configure it
  good job
  send the report to the client
  set up a call with sales
  run the tests
  print the current directory
  how long would it take to learn Rust
  write an email to my landlord
  what's the population of Canada

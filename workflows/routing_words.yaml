# Families of words, so that one that no example holds counts like its kin. The classifier learns
# what each family, and each pair of them, speaks for. Endings such as -s, -ed and -ing are
# ignored, and a hyphen joins the words of a phrase. In routing.yaml, <name> stands for a family.

# What a request is about.
memory: >
  memory mem ram heap rss oom oomkilled outofmemory outofmemoryerror memoryerror vram
allocation: >
  alloc allocate allocation allocator realloc reallocate reallocation preallocate deallocate malloc
  gc garbage-collector garbage-collection garbage-collected leak clone copies copying deep-copy
  deepcopy memcpy footprint arena boxing boxed zero-copy to-string to-owned to-vec string-from
  borrow temporaries interning valgrind heaptrack massif dhat asan pprof jemalloc resident
  working-set short-lived churn unfreed never-freed not-freed never-released retention heap-dump
  by-value materialise slurp freeing
storage: >
  buffer vec vector slice byte copy temporary intermediate pool reuse capacity padding peak usage
  consumption stack pointer lifetime owned arc rc cow smallvec overhead
growth: >
  grow growth balloon climb creep hog hungry greedy gobble eat consume devour swell spike unbounded
  accumulate pile-up hold-on hang-on retain evicted killed swap thrash exhaust blow-up explode
  shrink wasteful waste gig gigabyte meg megabyte skyrocket fatter heavier leaner inflate guzzle
  run-out sigkill keep-around kept-around
speed: >
  perf performance slow slower slowly slowdown sluggish hot-path hot-loop inner-loop tight-loop
  hotspot bottleneck latency throughput faster profile profiler flamegraph optimise optimisation
  efficiency inefficient efficient
types: >
  data-model datamodel domain-model struct type enum dto schema dataclass entity model typedef
  data-structure pojo god-object god-class
members: >
  field variant class interface record column table attribute property definition representation
  shape alias hierarchy protobuf proto pydantic serde orm prisma optional declared defined mapper
  relationship
waste: >
  deprecated legacy unused dead duplicate duplication dupe dedup dedupe deduplicate redundant
  redundancy overlap bloat identical obsolete sprawl leftover never-used never-read
  never-constructed no-longer inconsistent inconsistency cruft mess messy debt the-same same-thing
  similar too-many nobody-uses unreferenced kitchen-sink vestigial junk dumping-ground zombie
  copy-paste diverge out-of-hand unneeded unnecessary needless pointless avoidable excessive
  repeated retired still-used still-needed multiple several proliferation accumulated unwieldy
  oversized graveyard junkyard jumble grab-bag left-behind left-over barely-used lookalike
  nearly-identical near-identical near-duplicate accrete baggage relic remnant superfluous
tidying: >
  consolidate consolidation merge unify prune clean cleanup tidy rationalise normalise standardise
  streamline collapse fold housekeeping hygiene declutter purge retire source-of-truth maintenance
  spring-clean health thin-out weed cull
coupling: >
  couple decouple lock-in locked-in lockin locked-into portable portability agnostic abstraction
  abstract-away tied tie-us baked-in swappable pluggable leaky leak-into leak-through leak-out
  married wedded welded glued entangle untangle intertwined hard-dependency direct-dependency
  depend-directly reliance reliant layering neutral platform-specific vendor-specific
  provider-specific os-specific database-specific db-specific backend-specific cloud-specific
  sqlite-specific postgres-specific windows-specific linux-specific aws-specific stuck-with stuck-on
  hardwired hard-wired dialect ifdef bleed seep beholden wired-in seam blast-radius replaceable
  interchangeable multi-cloud air-gapped for-granted dependency-inversion hexagonal
boundary: >
  abstract isolate isolation separate separation independent dependent depend dependency rely bound
  assume assumption hardcode hard-code boundary layer adapter core business-logic domain directly
  bypass scattered sprinkled everywhere all-over throughout specific behind hide generic
  implementation-detail crept goes-around reach-past reach-into proprietary flavoured generalise
moving: >
  switch swap migrate move-off move-away move-to move-from port leave ditch drop-in replace how-hard
  how-painful how-much-work how-difficult how-easy what-would if-we could-we another different
  self-hosted on-prem someday only-work only-run get-off walk-away would-break
vendor: >
  sqlite postgres postgresql mysql mariadb mongo mongodb duckdb oracle redis kafka rabbitmq aws s3
  gcp azure dynamo dynamodb openai anthropic claude gpt llm stripe firebase supabase vendor provider
  platform backend cloud database db posix windows win32 linux macos unix os sql boto boto3 sdk
  heroku vercel lambda kubernetes docker elasticsearch sqs gemini ollama infrastructure driver
  twilio salesforce snowflake bigquery cloudflare systemd glibc android ios electron django
  framework filesystem broker cuda x86 sqlalchemy auth0 third-party amazon
  supplier operating-system mssql cassandra nats sendgrid okta algolia paypal bedrock mistral
  netlify wasm freebsd
excess: >
  overengineer over-engineer overcomplicate over-complicate overabstract over-abstract overdesign
  over-design overbuilt over-built overarchitect over-architect overkill yagni kiss astronaut
  enterprisey ceremony gold-plate overdo overdid overdone overboard overthink indirection cargo-cult
  too-clever too-complex too-complicated too-abstract too-fancy too-elaborate too-generic
  too-many-layers too-many-abstractions overly-complex overly-complicated unnecessary-abstraction
  needless-abstraction unnecessary-complexity needless-complexity accidental-complexity premature
  speculative carried-away gone-too-far earn-its earn-their pull-its-weight pull-their-weight
  rube-goldberg simple-enough be-simpler fluff lasagne sledgehammer future-proof keep-it-simple
  more-complicated more-complex overwrought baroque byzantine
machinery: >
  factory builder wrapper manager layer trait generics pattern mediator singleton di injection
  microservice inheritance hierarchy boilerplate machinery architecture abstractions oop solid
  complex complexity complicated convoluted clever cleverness elaborate fancy simple simpler
  simplest simplicity plain trivial minimalist enterprise extension-point flexibility base-class
  abstract-class facade metaprogramming moving-parts
opinion: >
  honest honestly frank opinion thoughts critique critical justified warranted worth sane insane
  really-need actually-need do-we-need need-all necessary too-much way-too just-be just-me tear rip
  sugar smell feel seem verdict take-on think-of say-about buying-us pay-for surely silly ridiculous
  absurd merciless sceptic pragmatic did-we-need second-opinion
blunt: >
  muratori casey jon-blow jonathan-blow blow-style blow-review would-blow handmade acton carmack
  torvalds brutal brutally blunt bluntly harsh roast philosophy grug data-oriented no-nonsense
  ruthless grumpy
spec: >
  spec specification rfc prd design-doc design-document design-note requirements-doc
  technical-design
design: >
  design requirement proposal draft semantics behaviour behavior acceptance-criteria section wording
  state-machine protocol idea on-paper should-happen should-behave should-work no-code decide
  one-pager blueprint think-through write-down written-down scope-out
refine: >
  refine refinement gap incomplete vague ambiguous ambiguity unclear clarify clarification tighten
  flesh underspecified unspecified not-specified edge-case corner-case half-baked half-finished
  half-written open-question tbd todo hole define specify undefined fuzzy hand-wavy hand-wave
  silent-on nail-down pin-down firm-up sharpen polish formalise finalise iterate rough thin sketchy
  happy-path doesnt-say doesnt-cover does-not-say more-detail fill-in spec-out ready unanswered
  unsaid loosely rigorous beef-up round-out into-shape not-covered overlooked underdefined
  under-specified imprecise woolly
drift: >
  stale outdated out-of-date out-of-sync drift orphan cross-reference crossref cross-ref xref
  reference link anchor align alignment sync up-to-date contradict consistent consistency accurate
  reflect disagree agree rot reconcile archive superseded dangling mention reality corpus inventory
  still-true still-match to-match match-the-code matches-the-code diverged terminology fallen-behind
  caught-up kept-up mislead still-describe dead-link broken-link divergence
docs: >
  doc documentation readme guide tutorial docstring runbook adr changelog wiki manual faq document
  release-notes how-to
delivery: >
  implement implementation build code ship enforce carry-through follow-through both accordingly
  in-line-with according-to along-with lockstep
tui: >
  tui terminal ratatui curses ncurses textual bubbletea bubble-tea tmux crossterm pty text-ui
  text-interface console-ui console-app console-interface blessed urwid tview termion
  interactive-mode text-based tty
screen: >
  ui screen view panel pane dialog modal menu sidebar status-bar status-line render layout popup
  overlay widget footer border draw display visual wizard tab focus cursor scroll resize theme
keys: >
  keybinding keybind key-binding keystroke keypress keymap keyboard shortcut hotkey arrow-key
  press navigation navigate keys esc escape ctrl send-keys
test: >
  test scenario exercise drive replay snapshot e2e end-to-end qa golden harness coverage suite
  walk-through run-through click-through go-through step-through scripted try capture kick-the-tyres
  try-out paces
verify: >
  validate validation verify verification confirm make-sure ensure sanity-check double-check
  smoke-test once-over eyeball sign-off
intact: >
  still regress regression break-anything broke-anything didnt-break look-right look-ok look-fine
  look-good render-right render-correctly render-properly properly correctly fine ok okay intact
  behave as-expected as-intended landed merged finished done just after my-change this-branch
  this-pr survive wreck look-off all-right my-branch last-commit
bank: >
  memory-bank cline activecontext active-context projectbrief project-brief last-session
  previous-session

# What it asks to be done.
inspect: >
  audit review check scan find look-for look-at look-into look-over analyse analysis investigate
  identify hunt survey sweep inventory assess examine inspect go-over dig-into take-stock map-out
  list flag spot see
build: >
  add implement build create support allow enable introduce expose feat make let wire hook provide
  handle integrate show print emit accept persist hide highlight disable warn prevent offer
  ability option-to would-be-nice would-love feature-request enhancement configurable
reshape: >
  refactor reorganise restructure rename extract split move remove replace bump upgrade migrate
  simplify update change delete convert rewrite inline deprecate modernise chore get-rid
amend: update change amend revise modify extend adjust alter edit
redesign: redesign rearchitect re-architect consolidate overhaul rework revamp rethink
repair: >
  fix bug bugfix patch broken crash panic fail failure error wrong wrongly incorrect incorrectly
  exception doesnt does-not isnt is-not are-not arent cannot cant wont unable hang typo misspell
  misspelled flicker freeze stuck ignore drop skip jump reject throw return deadlock race-condition
  segfault stopped-working not-working garbled glitch invalid unexpected silently times-out twice
  blank empty missing disappear vanish lose lost cut-off truncated overflow instead no-effect
  nothing forget reset corrupt flaky choke weird odd mismatch clobber distorted stall

# Whether it is about software at all.
software: >
  api endpoint cli flag option button page form config setting parser handler module function
  method request response http https json csv yaml xml url file folder query cache token auth login
  logout signup user admin client server plugin command input output header log export import upload
  download filter sort search dashboard mode toggle component null string array async thread timeout
  retry pagination feature app image icon thumbnail link notification webhook session password
  account permission dropdown tooltip checkbox spinner font colour color preview editor browser
  firefox safari chrome mobile script worker queue job scheduler service socket connection path
  directory event listener constructor logger compiler generator package library version
  timestamp timezone date unicode encoding format template route middleware container metric report
  invoice checkout cart payment comment attachment label clipboard click drag mouse zoom startup
  default value parameter argument variable message locale helper util crate
everyday: >
  weather rain snow lunch dinner breakfast coffee pizza sandwich restaurant recipe joke poem haiku
  limerick sonnet rap song music movie film novel trip flight hotel taxi train vacation holiday
  birthday wedding gift meeting standup retro offsite agenda all-hands announcement marketing essay
  inbox shopping slide deck presentation cover-letter resume cv interview salary recruiter hiring
  job-ad tweet linkedin blog newsletter dentist doctor gym workout meal remind-me laptop pc printer
  wifi vpn camera buy cat dog football capital-of stock tax budget revenue expense boss colleague
  friend wife husband sister mum mom weekend tonight tomorrow quarter on-call bike car cheap hr
  conference slack discord poster pillow chair landlord advice population travel
community: >
  maintainer maintained abandoned licence license relicense roadmap thanks thank-you cheers hello hi
  question discussion discuss community sponsor donation donate contributor future plans feedback
  cite eta this-project the-project
errand: >
  git rebase push cherry-pick squash stash commit branch pull-request deploy publish restart reboot
  rotate invite schedule book order send tag translate summarise recommend install staging
  production prod rollback roll-back ssh renew release
teaching: >
  what-is-a what-is-an whats-a what-are what-does explain difference-between how-do-i how-to how-does
  how-can-i teach learn mean best better-than pros-and-cons prefer should-i who tell-me-about tour

# What `wfm route` knows besides each workflow's examples.
# A pattern is a regular expression that matches whole words in any case. <name> is a concept,
# and line breaks are ignored.

# Families of words. The classifier learns what each one, and each pair, speaks for.
concepts:
  spec: specs?|specifications?|rfcs?|prds?|design (?:docs?|documents?|notes?)|(?:rough|draft) design|requirements doc\w*
  specs: specs(?!/\S)|specifications|rfcs|design doc(?:ument)?s|(?:spec|specification|docs?) (?:corpus|folder|directory|tree|files|index|documents)|(?:every|each) spec
  docs: docs?|documentation|readme|guides?|tutorials?|docstrings?|runbooks?|adr|changelog|wiki
  memory: |-
    memory(?! bank)|mem|ram|heap|rss|oom\w*|(?:re|de|pre)?alloc\w*|malloc|gc|garbage|(?<!abstractions )leak(?:s|ing|ed|y)?(?! (?:into|through|out|abstr))|
    clon(?:es?|ing|ed)|copies|copying|memcpy|footprint|arenas?|outofmemory\w*|getting killed|exit (?:code )?137|memoryerror|boxing|
    \d+ ?[gm]i?b|[gm]i?bs?|gigs|gigabytes?|zero.copy|to_string|to_owned|swapping|resident|
    (?:never|not) (?:freed|released)|retain(?:ed|s)|unbounded|balloon\w*|borrow\w*|temporaries|(?:temporary|intermediate|throwaway) (?:strings?|objects?|buffers?|vecs?|lists?|arrays?)|
    keeps growing|grows? (?:without|forever|over time)|valgrind|heaptrack|(?:buffer|object) (?:reuse|pool\w*)
  speed: perf|performance|slow\w*|(?:hot|inner|tight) (?:paths?|loops?)|latency|throughput|faster|profil(?:e|ing)
  types: |-
    (?:data|domain) ?models?|structs?|types|enums?|dtos?|schemas?|dataclass\w*|entit(?:y|ies)|models|
    typedefs?|type(?= (?:definitions?|alias\w*|hierarchy)|\W*$)|data structures?|variants|pojos?|fields|classes|interfaces|records|
    god (?:objects?|class\w*)|representations|columns|(?-i:[A-Z][a-z]+[A-Z]\w+ (?:and|vs|into) [A-Z]\w+)
  waste: |-
    deprecated|legacy|(?:two|three|four|five|several|multiple) (?:places|versions|definitions|different)|unused|dead|duplicat\w*|dupes?|dedup\w*|redundan\w*|overlap\w*|bloat\w*|identical|obsolete|
    consolidat\w*|merged?|unify|sprawl\w*|leftover|prune|clean ?up|tidy|never (?:used|read|constructed)|no longer|inconsisten\w*|
    cruft|mess\w*|debt|the same|similar|too many|nobody uses|unreferenced|kitchen sink|rationali[sz]e|vestigial
  coupling: |-
    (?:de)?coupl\w*|lock(?:ed)?.in(?:to)?|hard.?(?:cod|wir)\w*|portab\w*|agnostic|abstract\w*|tied|baked in(?:to)?|
    swap(?:pable|ping)?|pluggable|(?:platform|vendor|provider|os|database|db|backend|cloud).specific|assum\w*|leak\w* (?:into|through|out)|
    dialect\w*|married to|wedded|(?:hard|direct) dependenc\w+|dependent|reliance|layering|layer boundar\w*|on.prem\w*|neutral
  vendor: |-
    sqlite|postgres\w*|mysql|mongo\w*|duckdb|oracle|redis|kafka|rabbitmq|aws|s3|gcp|azure|dynamo\w*|openai|
    anthropic|claude|llm|stripe|firebase|vendors?|providers?|platforms?|backends?|cloud|databases?|db|posix|windows|linux|macos|unix|os|
    sql|boto3?|sdk|heroku|vercel|lambda|kubernetes|elasticsearch|sqs|gemini|ollama|infrastructure|drivers?
  excess: |-
    over.?(?:engineer|complicat|abstract|design|buil|architect)\w*|overkill|too (?:clever|complex|complicated|abstract)|
    too (?:many|much) (?:layers|abstractions?|indirection|ceremony)|yagni|astronaut\w*|enterprisey|ceremony|
    gold.plat\w*|overd(?:id|o|one|oing)|overboard|half the (?:size|code)|(?:earn|pull)\w* (?:its|their) (?:keep|weight)|simple enough|simplest|be simpler|more (?:code|compl\w+) than|indirection|
    (?:really|actually) need (?:a|an|all|this|these)|need all (?:these|this|those)|cargo.cult\w*|
    (?:needless|unnecessar|pointless|prematur|accidental|excessive)\w* (?:complex\w*|abstract\w*|indirection|layers)
  blunt: muratori|casey|(?:jon|jonathan) blow|blow(?! up)|handmade|acton|carmack|brutal\w*|blunt\w*|harsh\w*|roast|philosoph\w*|grug
  tui: |-
    tuis?|terminal|ratatui|n?curses|textual|bubble ?tea|tmux|crossterm|pty|text (?:ui|interface)|console (?:ui|app)
  screen: |-
    ui|screens?|views?|panels?|panes?|dialogs?|modals?|menus?|key ?bind\w*|key bindings?|keys|keystrokes?|keymap|
    keyboard|shortcuts?|sidebar|status bar|render\w*|layout|popup|navigation
  test: tests?|testing|scenarios?|exercise|drive|replay|press\w*|snapshots?
  verify: validat\w*|verif\w*|confirm|make sure|sanity.check|double.check|smoke.test|once.over|(?:looks?|renders?) (?:right|ok|fine|correct\w*)
  changed: |-
    (?:i|we)(?:'ve| have)? (?:just )?(?:\w+ed|rewrote|built|made|redid|broke|break)|just \w+ed|after (?:the|my|this|our|that|today's)|
    (?:my|these|recent|latest|the|tui|ui) changes?|still|regress\w*|this (?:branch|pr|commit|diff)|new|didn't break
  inspect: audit\w*|review|check|scan|find|look (?:for|at|into)|analy[sz]\w*|investigate|identify|hunt|survey|sweep|inventory|assess
  build: add|implement|build|create|support|allow|enable|introduce|expose|feat|make|let|wire up|provide|handle|integrate
  repair: |-
    fix\w*|bugs?|broken|crash\w*|panic\w*|fail(?:s|ed|ure)?|\w*errors?|wrong\w*|incorrect\w*|\w*exception|(?:does|do|is|are)(?:n't| not)|
    cannot|can't|won't|unable|hangs?|typo|misspel\w*|flicker\w*|freez\w*|stuck|ignore[sd]|drops|skips|jumps|rejects|throws|
    returns|deadlock|race condition|segfault|stopped working|not working|garbled|glitch\w*|invalid|unexpected\w*|silently|times out
  software: |-
    apis?|endpoints?|cli|flags?|options?|buttons?|pages?|forms?|config\w*|settings|parser|handlers?|modules?|functions?|methods?|
    requests?|responses?|http\w*|json|csv|yaml|xml|urls?|files?|quer(?:y|ies)|cache|tokens?|auth\w*|login|users?|clients?|servers?|
    plugins?|commands?|input|output|headers?|logs?|logging|export\w*|import\w*|upload\w*|download\w*|filter\w*|sort\w*|search|
    dashboard|theme|mode|toggle|widget|component|null|strings?|arrays?|async|threads?|timeouts?|retr(?:y|ies)|pagination|feature
  everyday: |-
    weather|rain|lunch|dinner|coffee|pizza|recipes?|jokes?|poems?|haiku|songs?|movies?|novel|trip|flights?|hotel|vacation|holiday|
    birthday|meeting|standup|a call|legal|announcement|marketing|essay|inbox|shopping|e-?mail to|slides?|deck|presentation|cover letter|resume|interview|salary|tweet|blog post|newsletter|
    dentist|doctor|remind me|laptop|phone|buy|cat|dog|football|capital of|stock price|taxes|hiring|discord|sponsor\w*|
    maintainers?|maintained|licen[cs]e|roadmap|thanks|thank you|question|discussion|boss|manager's|offsite|expenses?
  errand: |-
    git|rebase|push|cherry.pick|squash|pull request|deploy|publish|restart|reboot|rotate|invite|schedule|book|order|send|tag|
    translate|summari[sz]e|recommend|install
  reshape: refactor\w*|reorgani[sz]e|rename|extract|split|move|remove|replace|bump|upgrade|migrate|simplify|update|change|delete
  redesign: redesign|re.?architect|consolidate|overhaul|rework|revamp|rethink
  refine: |-
    refine\w*|gaps?|incomplete|missing|vague|ambigu\w*|unclear|clarif\w*|tighten|flesh\w*|underspecified|
    unspecified|(?:edge|corner) cases|half.baked|open questions|tbds?|holes|define|draft|specify|undefined
  drift: |-
    stale|outdated|out.of.(?:date|sync)|drift\w*|orphan\w*|cross.?ref\w*|links?|align\w*|in sync|up.to.date|
    contradict\w*|consisten\w*|accurate|reflects?|disagree\w*|match(?:es)? the code|rot\w*
  bank: memory.bank|\.cline|active ?context|project ?brief|last session|previous session
  ticket: tickets?|issue \W?\d+|work item|story|jira|backlog|[a-z]{2,5}-\d+

# The grammar of a request.
phrases:
  call: |-
    ^(?:@workflow[ -]manager|/workflow|/wfm|(?:workflow[ -]manager|workflow|wfm)(?= ?:)|workflow manager(?=,))
  filler: |-
    ^(?:,? ?(?:please|pls|hey|while (?:you're|you are) at it|ok|okay|now|first|just|so|maybe|go|lets|let's|(?:can|could|would) (?:you|we)|
    (?:i|we)(?:'d| would)? (?:need|want|like|should)(?: you)?(?: to)?|you(?:'ve| have)?|we)\b)+
  # Telling words in an everyday sense, or declined, which are struck out before a text is judged.
  false_friend: |-
    (?:<memory>|<spec>|<types>|type|audit|review|design|terminal|validation)(?: audit| usage| limit| folder| error)?
    (?= (?:commands?|buttons?|pages?|dropdown|options?|flags?|messages?|endpoints?|column|widget|tab|icon|label|badge|
    parser|loader|chart|graph|gauge|trail|log|picker|selector|setting|parameter|hints?|annotations?)\b(?! (?:<spec>|are never)))|
    (?:don't|do not|no need to) (?:audit|review|refine|run an?)\b[^,.;]*|
    in-memory|(?:store|keep|cache)\w* (?:\w+ ){1,2}in memory|git clone|clon(?:e|ing) (?:a |the )?(?:repo\w*|project)|
    (?:keys?|secrets?|passwords?|tokens?|credentials?) (?:is |are )?leak\w*|leak\w* (?:the )?(?:secrets?|passwords?|credentials?)|
    allocation of (?:seats|budget|funds|shifts)|(?:openapi|swagger) spec|define(?= an? (?:constant|function|macro|variable|route))
  asking: |-
    ^(?:<inspect>|<verify>|<build>|<reshape>|<redesign>|fix|repair|run|do|see|tell|test|write|refine|draft|define|
    design|spec|specify|tighten|flesh|clean|tidy|prune|dedupe|document|score|grade|critique|give|figure|work out|
    profile|exercise|drive|replay|roast|apply|address|land|resolve|set up|finish|fill|close|polish|clarify|get|use|
    ship|reduce|cut|track|list|evaluate|rate|start|map|put|rewrite|trace|determine|search|consolidate|have|code|hunt|over|go over|through|sanity|inspect|examine|flag|take|whether|where|which|is|are|how|
    (?:refin|implement|add|fix|test|audit|build|check|review|validat|runn|writ)(?:ing|ed)|\w+_\w+$)
  own_act: |-
    ^(?:you|we|(?:refin|implement|audit|review|validat|test|check|build)ing)
  bare_audit: |-
    ^(?:[\w-]+ ){1,3}(?:audit|review|maintenance|refinement|validation|testing|tests|cleanup|pass)(?= (?:on|of|for) |$)
  inspecting: audit|review|check|(?:look|scan) for|find|analy[sz]e|clean up
  detail: |-
    ^(?:(?:add|write|run|update) (?:a |the |some |its )?(?:unit |regression )?(?:tests?|docs|readme|changelog)(?! (?:for|of|on|in) the (?:tui|terminal))(?: for .*)?|
    (?:fix|remove|delete|merge|replace|close|fill|update|simplify|clean|reduce|cut) (?:it|them|those|these)(?: \w+)?)\W*$
  fixing: |-
    ^(?:fix|apply|implement|address|land|resolve|repair|clean up) (?:them|those|what(?:ever)?|anything|everything|
    (?:(?:any|all|the|its|of) )*(?:issues|findings|problems|fixes|results|suggestions|recommendations))|^fix it\W*$
  full_audit: |-
    (?:full|complete|comprehensive|thorough|overall|general|whole|deep|total)(?: (?:code|codebase|repo|project|quality|health|code-quality))*
    (?:audit|health.?check)|(?:code.quality|code.health|tech(?:nical)?.debt) (?:audit|pass|sweep|review|check)|
    (?:full|complete|comprehensive|thorough|overall|top.to.bottom) quality (?:pass|sweep|review|check)|audit everything|(?:all|every)(?: of)?(?: the| our)?(?: code)?(?: quality)? audits|
    every audit|(?:codebase|repo|project) (?:a |an )?health.?check|health.?check (?:on|of) the (?:whole |entire )?(?:codebase|repo|project)|
    ^audit (?:the|our|this) (?:whole |entire )?(?:codebase|repo\w*|project)(?=\W*$)
  run_id: |-
    (?:session|run) (?P<id>(?!of\b|from\b)\w[\w-]*)|(?P<bare>[\w-]*\d[\w./-]*|[\w./-]+\.(?:json|sarif))
  part_name: |-
    (?P<name>(?:[\w-]+ )?[\w-]+)`? (?:module|crate|package|folder|directory|dir|service|component|layer|library|subsystem|file|code)
  place_name: |-
    (?:in|of|on|under|inside|within|across|audit|review|profile|^the)(?: the| our)? `?
    (?!(?:<memory>|<types>|<spec>|data|code|codebase)\b)(?P<name>[\w-]++)(?![./]\w|/)
  document_name: |-
    (?P<name>(?:[\w-]+ )?[\w-]+)(?:'s| view)? (?:spec|specification|design|rfc|guide|doc|document)

# What a pattern adds to a workflow's score. One point is a weak hint, and five nearly settle it.
# The empty name stands for no workflow.
signals:
  "":
    - [2, '^(?:thanks|thank you|hi|hello|who|when|translate|summari[sz]e|recommend|what does|what is an?|how do (?:i|you)|explain)']
    - [3, '<everyday>']
    - [-1.5, '<repair>']
    - [3, '^(?:show me|open|undo|run|start) (?:the |my )?(?:diff|git log|app|server|that)\W*$']
    - [6, '^(?:(?:explain|what(?:''s| is)) the difference|what(?:''s| is) an? |what does \S+ (?:mean|stand for)|how does (?:an?|the) .{0,30} work|teach me|tell me (?:a|about))\w*']
    - [2.5, '^(?:what|who|when|why is the|how (?:many|do i|can i|does))\b(?!.*\b(?:we|our|us|<repair>|<waste>|<coupling>)\b).*']
    - [2, '^(?:<errand>|how (?:to|does)|what(?:''s| is) the (?:difference|best|time)|where (?:is|can)|(?:merge|commit) (?:my|this))']
    - [-1.5, '^(?!(?:how|what|where|who|explain)\b).*\b<software>']
  feature:
    - [1.5, '^(?:please |then |also )?(?:<build>|<reshape>|fix|bug|chore|clean up)(?! sure| me)']
    - [1, '<repair>']
    - [2, 'typos?|misspel\w*']
    - [-3, '^(?:<build>|<reshape>|fix) (?:\S+ ){0,4}<spec>']
  spec_driven_feature:
    - [6, 'spec.?(?:driven|first)|<spec> first|start\w* (?:from|with) (?:the|a|its) (?:\w+ )?<spec>']
    - [5, '(?:update|change|amend|revise|modify|extend|adjust)\b.{0,50}<spec>.{0,70}(?:implement\w*|build|code)']
    - [4, '<redesign>\b.*\b<spec>|<spec> and (?:the |in the )?(?:code|implementation)|(?:code|implementation) and (?:the |its )?<spec>']
    - [2, '^change (?:the )?(?:\w+ ){0,2}feature']
    - [3, '^change (?:the )?(?:\w+ ){0,2}feature|(?:implement|build)\b.{0,40}\b(?:per|from|according to|described in) .{0,25}<spec>|updat\w+ (?:the|its) <spec> (?:too|accordingly|as well|to match)']
    - [4, '(?:combine|merge|unify)\b.*\b<spec>.*\b(?:re)?(?:build|implement|code)|<spec>\W.{0,20}\bimplement(?:ation)?\W*$']
    - [4, '(?:implement|build|add)\b.*\b(?:updat|keep|chang)\w* (?:the|its) <spec>|<spec>.{0,40}(?:make|bring) the code|code in line with|specify and (?:implement|build)']
    - [-3, '^update (?:the |our |any )?(?:\S+ ){0,2}<spec>(?: to match| accordingly)?\W*$']
    - [-5, '^(?:refine|tighten|flesh|polish|audit|check|are|is|do|does|find)']
  spec_refinement:
    - [2, '<spec>']
    - [2, '<refine>\b.*\b<spec>|<spec>\b.*\b<refine>|^(?:refine|define|design|specify|spec out)|^update (?:\S+ ){0,3}spec|(?:write|draft|create) (?:up )?(?:an?|the) (?:\w+ ){0,2}<spec>']
    - [2, '(?:to|in) the <spec>\W*$|^(?:\w+\()?(?:spec|rfc)\)?(?=:)|contradicts itself|(?:under|un)specified|no code|(?:nail|pin) down|before (?:we|anyone) (?:build|code|implement)\w*']
    - [-3, 'openapi|swagger|(?:per|violates|against) (?:the )?<spec>|<spec> (?:allows|requires)|rfc ?\d+']
    - [-1.5, '<specs>']
    - [4, '(?:don''t|do not|without) (?:implement|build|cod|writ\w+ (?:any )?cod)\w*|no code yet|on paper|^clarif\w+|(?:what|how) .{0,30} should (?:do|behave|work)']
    - [-3, 'spec.?(?:driven|first)']
  spec_maintenance:
    - [3, '<specs>']
    - [-3, 'openapi|swagger']
    - [2.5, '(?:<spec>|<docs>)\b.*\b<drift>|<drift>\b.*\b(?:<spec>|<docs>)|cross.?ref\w*|spec (?:audit|maintenance)']
    - [8, &contract 'workflows?\b.*\b(?:conform\w*|complian\w*|compl(?:y|ies)|contract)|(?:contract|check) compliance\W*$']
  memory_audit:
    - [3, '<memory>']
    - [1, '<speed>']
    - [2, 'memory (?:leaks?|usage|use|consumption|growth|footprint|bloat|spikes?)|out of memory|too much (?:memory|ram)|(?:unnecessary|needless|excess\w*|redundant|avoid|reduce|extra) (?:\w+ )?<memory>']
    - [-3, 'in.memory|git clone|<bank>|^(?:add|implement|show|display|expose|feat)']
    - [-2, '^(?:add|show|display|expose)']
  data_model_maintenance:
    - [3, '(?:data|domain) ?models?']
    - [3, '<types>\b.*\b<waste>|<waste>\b.*\b<types>']
    - [1, '<inspect>\b.*\b<types>']
    - [-2, '^(?:add|implement|fix)']
  abstraction_audit:
    - [2.5, '<coupling>']
    - [2, '<coupling>\b.*\b<vendor>|<vendor>\b.*\b<coupling>|(?:switch|mov|migrat|port)\w* (?:off|away|from|to)\b.*\b<vendor>']
    - [2.5, '(?:could we|can we|how (?:hard|painful|much|easy|difficult)|what would|if we|only works? on|switching|(?:an)?other|different|depend\w+ on)\b.*\b<vendor>|<vendor>\b.*\b(?:everywhere|all over|scattered|throughout|directly|specific)']
    - [-2.5, '<excess>']
  code_philosophy_review:
    - [4, '<excess>']
    - [4, '<blunt>']
  tui_testing:
    - [1, '<tui>']
    - [3, '<test>\b.*\b<tui>|<tui>\b.*\b<test>|<tui> (?:\w+ )?match\w* (?:the|its) spec']
    - [1, '^<test>\b.*\b<screen>']
    - [-2.5, '^(?:add|implement|fix|build|make)(?!.*<test>)']
    - [-2.5, '^(?!.*\b(?:<test>|<verify>|<inspect>|match\w*|see|run|try|through|works?|keystrokes|compare|scripted)\b).+']
  tui_validation:
    - [3.5, '<verify>\b.*\b<tui>|<tui>\b.*\b<verify>']
    - [2, '<changed>\b.*\b<tui>|<tui>\b.*\b<changed>']
    - [1.5, '<verify>\b.*\b<screen>|<screen>\b.*\b<verify>']
    - [-3.5, '^(?:add|implement|fix|build|make(?! sure))']
  tdd:
    - [7, 'tdd|test.(?:driven|drive|first)|(?:tests?|cases|assertions) (?:written )?(?:first|before|up front)|red\W+green|(?:write|with|from) (?:a |the )?failing (?:\w+ )?tests?']
  faber:
    - [7, 'faber']
    - [3, '<ticket>\b.*\b(?:release\w*|end.to.end|all the way|pr|branch|ship\w*)|(?:ship|deliver)\b.*\b<ticket>']
  iron_manus:
    - [7, 'iron.manus']
    - [2.5, '(?:break|decompose|split)\b.*\b(?:sub)?tasks|sub.?agents|specialist agents|^research']
  documentation:
    - [3, '^document|(?:write|update|improve)\b.{0,30}\b<docs>(?!/)|write.up|decision record']
  initialization:
    - [4, '(?:set ?up|init\w*|bootstrap|create|scaffold|fill in)\b.*\b<bank>']
  implementation:
    - [3, '(?:implement|build|continue|code|next)\b.*\b<bank>']
  error_recovery:
    - [2.5, 'recover from|retry it|keeps failing|escalate|get it (?:passing|green|working)']
  evaluation:
    - [3, '^(?:score|grade|rate(?!.limit))|out of 23|rubric']
  self_critique:
    - [3.5, 'self.critique|your own|devil''s advocate|poke holes']

# Where each score starts. Most requests are ordinary changes, and some workflows are seldom meant.
bias:
  "": 0.5
  feature: 0.7
  tdd: -0.7
  implementation: -1
  error_recovery: -0.7
  evaluation: -0.7
  self_critique: -0.7
  initialization: -0.7
  iron_manus: -0.7
  faber: -0.5
  documentation: -0.4

# Before a colon these choose a workflow, as its own name does.
prefixes:
  tdd: fast.?track

# Each must match the whole request. `about` holds a run's id or a workflow's name.
commands:
  implement: |-
    (?:implement|apply|fix|land|address|act on) (?P<about>(?:[\w'-]+ ){0,4}findings(?: (?:from|of|in) .*)?|
    (?:the |all )*(?:fixes|recommendations|suggestions) (?:from|of) .*(?:audit|run|session|review)\b.*|what .*audit (?:found|suggested)|these|those)
  status: |-
    (?:(?:what(?:'s| is)|show(?: me)?|check) )?(?:the )?(?:current )?(?:(?:workflow|run) )?status(?: of (?:the|my|this) (?:current )?(?:workflow|run))?|
    (?:how is|how's|where is) (?:the|my) (?:workflow|run)(?: going| doing| at)?|(?:what|which)(?: workflow)?(?:'s| is) running(?: now)?
  history: |-
    (?:(?:show|list)(?: me)? )?(?:the )?(?:(?:(?:workflow|run) )?history|(?:recent|past|previous) (?:workflow )?(?:runs|sessions))
  proposals: |-
    (?:(?:show|list|view|any)(?: me)? )?(?:the |all )?(?:pending )?(?:workflow )?(?:proposals|amendments)
  patterns: |-
    (?:(?:show|list|view)(?: me)? )?(?:the )?(?:confirmed |learned )?(?:workflow )?(?:patterns|pattern report)
  explain: |-
    (?:workflow )?explain (?P<about>(?<=workflow explain )\S+|\S*[\d_]\S*|(?:the )?[\w -]{1,30} workflow|run \S+)
  abort: |-
    (?:workflow )?abort|(?:abort|cancel|stop|halt) (?:the |this )?(?:current |running )?(?:workflow|run)
  checkpoint: |-
    (?:workflow )?checkpoint|(?:pause|checkpoint) (?:the |this )?(?:current )?(?:workflow|run)
  resume: |-
    (?:workflow )?resume|(?:resume|continue) (?:the |this )?(?:paused |last )?(?:workflow|run)
  workflows: |-
    (?:list|show)(?: me)? (?:the |all )*(?:available )?workflows|(?:what|which) workflows (?:are there|are available|exist|do we have)

# A full audit that lists two or more topics covers those in place of these.
full_audit: [memory_audit, data_model_maintenance, abstraction_audit]
topics:
  memory_audit: memory|allocations?|heap|performance|clones
  data_model_maintenance: (?:data )?models?|types|structs|schemas?
  abstraction_audit: abstractions?|coupling|portability|lock.in
  spec_maintenance: specs|specifications|spec (?:drift|corpus)
  code_philosophy_review: over.?engineering

# Clauses that mean something only after another, which must hold what is `given`.
sequels:
  - {after: spec_refinement, says: '^test(?: it| that| them)?\W*$', workflow: tui_testing}
  - {after: spec_refinement, says: '^(?:implement|build|code)(?: it| that| them| the (?:result|feature|spec))?(?: up)?\W*$', workflow: feature}
  - {after: spec_maintenance, says: '^(?:refine|tighten|flesh out|rewrite|fill)', workflow: spec_refinement}
  - {after: data_model_maintenance, says: '^(?:update|sync)\b.*\b<spec>', workflow: spec_maintenance}
  - {after: feature, given: <tui>, says: '^(?:<verify>|check)\b(?! (?:the |for )?(?:<memory>|<types>|<specs>))', workflow: tui_validation}

# Where the whole request means the first, it does the others' work itself.
absorbs:
  spec_driven_feature: [spec_refinement, spec_maintenance, feature]
  tdd: [feature, error_recovery]
  faber: [feature, spec_refinement, spec_driven_feature, evaluation]
  iron_manus: [feature, documentation]
  implementation: [feature, documentation, self_critique]
  error_recovery: [feature]
  evaluation: [feature]
  self_critique: [feature, spec_refinement]
  tui_validation: [tui_testing]
  tui_testing: [tui_validation]

# Analyses that wait for others in the same plan. Two that drive one program take turns.
after:
  spec_maintenance: [memory_audit, data_model_maintenance, abstraction_audit]
  spec_refinement: [spec_maintenance]
  tui_testing: [spec_refinement]
  tui_validation: [spec_refinement, tui_testing]

# A workflow to run first, unless a path exists.
prerequisites:
  implementation: {workflow: initialization, unless: .cline/}

modes:
  spec_maintenance: {name: contract_compliance, says: *contract, scope: ["specs/meta/*_workflow.md"]}

# The variable in a workflow's `let` that holds the path it will take, and why.
paths: {feature: choice}

# Paths go to the input `scope`, or a single path to the input named here.
scope_inputs: {spec_refinement: spec}
# For these, a name in the request means a document and not code.
on_documents: [spec_refinement, spec_maintenance, spec_driven_feature, documentation]

# Examples of requests that no workflow fits.
unrelated:
  - will it rain in Lisbon tomorrow?
  - tell me a joke
  - thanks, that is all for today
  - hello there
  - good morning, how are you
  - who wrote this file?
  - what time is the standup
  - book a meeting room for Thursday
  - order lunch for the team
  - write a poem about autumn
  - translate this paragraph into German
  - what is the capital of Peru
  - recommend a good book on compilers
  - what is the difference between a mutex and a semaphore?
  - how do I undo my last commit
  - explain what this regex does
  - what does this function return?
  - where is the config file loaded?
  - push my branch to origin
  - rebase onto main
  - commit this and open a pull request
  - show me the git log
  - deploy to production
  - restart the staging server
  - rotate my API key
  - send an email to the customer about the outage
  - draft a tweet announcing the launch
  - summarise this thread
  - how many lines of code do we have
  - which laptop should I buy
  - is this project still maintained?
  - Question about the licence
  - When is the next release?
  - Release 2.4.0
  - Weekly meeting notes
  - Looking for maintainers
  - Thank you for this great library
  - How to install on a Raspberry Pi?
  - Can I use this commercially?
  - Roadmap discussion
  - invite Sam to the repository
  - give me a recipe for pancakes
  - convert 30 miles to kilometres
  - plan my trip to Japan
  - never mind
  - ok sounds good
  - what can you do?
  - should I learn Go or Rust
  - list the files in this folder
  - install the dependencies
  - my memory is terrible, remind me to call the dentist
  - what are the specs of the new phone
  - which terminal emulator do you like best
  - help me prepare for an interview
  - calculate our cloud bill for March
  - who won the match last night
  - write a birthday message for my colleague
  - make a reservation for six
  - create a calendar invite for the retro
  - add milk to my shopping list
  - fix my sleep schedule
  - design a logo for the company
  - review my essay
  - check my inbox
  - how does the borrow checker work?
  - why is the sky blue
  - what's the best editor for Python?
  - Any plans for a mobile version?
  - Project status?
  - cut a release and announce it
  - which branch am I on
  - open the project in my editor
  - walk me through how this repository is laid out
  - how does authentication work here?
  - can I get access to the staging database
  - I am going home, see you tomorrow
  - take that back
  - start the dev server
  - set up a meeting with sales
  - what is heap memory
  - write an announcement for the blog

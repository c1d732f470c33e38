# What `wfm route` knows besides each workflow's examples.
# A pattern is a regular expression that matches whole words in any case. <name> is a shape, or a
# family in routing_words.yaml, and line breaks are ignored.

# What a list of words cannot say. The classifier learns from these as it does from the families.
shapes:
  specs: |-
    specs(?!/\S)|specifications|rfcs|adrs|design doc(?:ument)?s|(?:every|each) spec|
    (?:spec|specification|docs?) (?:corpus|folder|directory|tree|files|index|documents)
  changed: |-
    (?:i|we)(?:'ve| have)? (?:just )?(?:\w+ed|rewr\w+|built|made|redid|redone|did|broke|break)|just \w+ed|
    after (?:the|my|this|our|that|today's)|(?:my|these|recent|latest|the|tui|ui) changes?|the new
  size: \d+ ?[gm]i?b|[gm]i?bs?
  identifier: (?-i:[A-Z][a-z]+[A-Z]\w+)|`\w+`
  thrown: \w+(?:error|exception)|[45]\d\d
  ours: we|our|us
  question: ^(?:is|are|do|does|did|can|could|would|should|which|where|how|what|why|any|has|have|am)

# The grammar of a request.
phrases:
  call: |-
    ^(?:@workflow[ -]manager|/workflow|/wfm|(?:workflow[ -]manager|workflow|wfm)(?= ?:)|workflow manager(?=,))
  filler: |-
    ^(?:,? ?(?:please|pls|hey|while (?:you're|you are) (?:at it|(?:in )?there)|ok|okay|now|first|next(?=,| <inspect>)|lastly|both|(?:start|begin|finish|end)(?: off| up)? by|move on to|just|so|maybe|go ahead and|go|lets|let's|(?:can|could|would) (?:you|we)|
    (?:i|we)(?:'d| would)? (?:need|want|like|should)(?: you)?(?: to)?|you(?:'ve| have)?|we)\b)+
  # Telling words in an everyday sense, or declined, which are struck out before a text is judged.
  false_friend: |-
    (?:<memory>|clone|<spec>|<types>|audit|review|design|terminal|validation)(?: audit| usage| limit| folder| error)?
    (?= (?:commands?|buttons?|pages?|dropdown|options?|flags?|messages?|endpoints?|column|widget|tab|icon|label|badge|
    parser|loader|chart|graph|gauge|trail|log|picker|selector|setting|parameter|hints?|annotations?)\b(?! (?:<spec>|are never)))|
    (?:don't|do not|no need to) (?:audit|review|refine|run an?)\b[^,.;]*|
    in-memory|(?:store|keep|cache) (?:\w+ ){1,3}in memory|git clone|clon(?:e|ing) (?:a |the )?(?:repo\w*|project)|
    (?:keys?|secrets?|passwords?|tokens?|credentials?) (?:is |are )?leak\w*|leak\w* (?:the )?(?:secrets?|passwords?|credentials?)|
    allocation of (?:seats|budget|funds|shifts)|(?:openapi|swagger) spec|define(?= an? (?:constant|function|macro|variable|route))
  asking: |-
    ^(?:(?!\w+(?:ed|ing|s)\b)(?:<inspect>|<verify>|<build>|<reshape>|<redesign>)|assess|fix|repair|run|re-?(?:run|check|test|validate|audit)|kick off|perform|conduct|do|see|tell|test|write|refine|draft|define|
    design|spec|specify|tighten|flesh|clean|tidy|prune|dedupe|document|score|grade|critique|give|figure|work out|
    profile|exercise|drive|replay|roast|apply|address|land|resolve|set up|finish|fill|close|polish|clarify|get|use|
    ship|reduce|cut|track|list|evaluate|rate|start|map|put|rewrite|trace|determine|search|consolidate|have|code|hunt|over|go over|through|sanity|inspect|examine|flag|take|bring|look|try|walk|weed|thin|trim|sort|firm|nail|pin|think|sync|reconcile|
    decouple|isolate|merge|unify|whether|where|which|is|are|how|
    (?:refin|implement|add|fix|test|audit|build|check|review|validat|runn|writ|clean|tidy|tighten|finish|draft|defin|refactor|profil|verify)(?:ing|ed)|
    an? (?:\w+ )?(?:check|look|review|audit|sweep|scan) (?:on|of|at|for)|\w+_\w+$)
  own_act: |-
    ^(?:you|we|(?:refin|implement|audit|review|validat|test|check|build|clean|tidy|tighten|finish|draft|writ|fix|defin|refactor|profil|verify)ing)|^adding(?= (?!an? ))
  # After "once" or "after", a state that only a workflow brings about.
  achieved: |-
    (?:<spec>|<types>|audit|review) (?:is|are|has been|have been) (?:<refine>|<tidying>|\w+ed (?:up|out|down)|audited|reviewed|written|solid|complete|done|finished|settled)
  bare_audit: |-
    ^(?:[\w-]+ ){1,3}(?:audit|review|maintenance|refinement|validation|testing|tests|cleanup|pass)(?= (?:on|of|for|first|second|next|last|too)\b|\W*$)
  inspecting: audit|review|check|(?:look|scan) for|find|analy[sz]e|clean up
  detail: |-
    ^(?:(?:add|write|run|update) (?:a |the |some |its )?(?:unit |regression )?(?:tests?|docs|readme|changelog)(?! (?:for|of|on|in) the (?:tui|terminal))(?: for .*)?|
    (?:<reshape>|get rid of|fix|patch|document|merge|close|fill|clean|reduce|cut) (?:it|them|those|these)(?: \w+)?|(?:we )?<build> anything)\W*$
  reporting: |-
    ^(?:(?:tell|show|give) me|let me know|report|list|rank|suggest|propose|summari[sz]e)
  fixing: |-
    ^(?:fix|apply|implement|address|land|resolve|repair|clean up) (?:them|those|what(?:ever)?|anything|everything|
    (?:(?:any|all|the|its|of) )*(?:issues|findings|problems|fixes|results|suggestions|recommendations))|^fix it\W*$
  full_audit: |-
    (?:full|complete|comprehensive|thorough|overall|general|whole|deep|total)(?:[ -](?:code|codebase|repo|project|quality|health))*
    [ ](?:audit|sweep|health.?check|check.?up)|(?:code.quality|code.health|tech(?:nical)?.debt) (?:audit|pass|sweep|review|check|assessment)|
    (?:full|complete|comprehensive|thorough|overall|all.round|top.to.bottom) (?:\w+ ){0,3}quality|^(?:do|run) the (?:whole lot|works)|(?:whole|full) (?:set|suite|battery) of audits|(?:audit|check) everything|(?:all|every)(?: of)?(?: the| our)?(?: code)?(?: quality)? audits|
    (?:full|complete|comprehensive|top.to.bottom) (?:review|assessment|analysis) of (?:the|our|this) (?:whole |entire )?(?:code(?:base)?|repo\w*|project)(?=\W*$|,| and)|
    every (?:code |quality )*audit|all (?:three|the quality) (?:audits|checks)|(?:codebase|repo|project) (?:a |an )?health.?check|health.?check (?:on|of) the (?:whole |entire )?(?:codebase|repo|project)|
    ^(?:(?:run|do) an )?audit(?=\W*$)|^audit (?:the|our|this) (?:whole |entire )?(?:codebase|repo\w*|project)(?=\W*$)
  run_id: |-
    (?:session|run) (?P<id>(?!of\b|from\b)\w[\w-]*)|(?P<bare>[\w-]*\d[\w./-]*|[\w./-]+\.(?:json|sarif))
  part_name: |-
    (?P<name>(?:(?:[\w-]+, ){0,5}[\w-]+,? and (?=[\w-]+ \w+s\b)|[\w-]+ )?[\w-]+)`?
    [ ](?:(?:module|crate|package|folder|dir|service|component|layer|subsystem|file)s?|director(?:y|ies)|librar(?:y|ies)|code)
  place_name: |-
    (?:in|of|on|under|inside|within|across|audit|review|profile|^the)(?: the| our)? `?
    (?!(?:<memory>|<allocation>|<types>|<spec>|data|code|codebase)\b)(?P<name>[\w-]++)(?![./]\w|[/(])
  document_name: |-
    (?P<name>(?:[\w-]+ )?[\w-]+)(?:'s| view)? (?:spec|specification|design|rfc|guide|doc|document|view|screen)

# What a pattern adds to a workflow's score. One point is a weak hint, and five nearly settle it.
# The empty name stands for no workflow.
signals:
  "":
    - [2, '<everyday>|<community>']
    - [3, '^(?:(?:explain|what(?:''s| is)) the difference|what(?:''s| is) an? |what does \S+ (?:mean|stand for)|how does (?:an?|the) .{0,30} work|teach me|tell me (?:a|about))\w*']
    - [2, '^(?:e-?mail|send|forward|remind|invite|book|order|deploy|reboot|restart|back up|estimate|translate|summari[sz]e) (?:the|my|me|our|an?|this|how)']
    - [-1, '^(?!(?:how|what|where|who|explain)\b).*\b<software>']
  feature:
    - [1, '^(?!\w+ed\b)(?:<build>|<reshape>|fix|bug|clean up|ship|write the code)(?! sure| me)']
    - [0.5, '<repair>']
    - [2, 'typos?|misspel\w*']
    - [-2, '^(?:add|implement|build|update|change|fix) (?:\S+ ){0,4}<spec>']
  spec_driven_feature:
    - [4, 'spec.?(?:driven|first|led)|<spec> first|start\w* (?:from|with) (?:the|a|its|their) (?:\w+ )?<spec>']
    - [3, '<amend>\b.{0,50}\b<spec>.{0,70}\b(?:and|then)\b.*\b<delivery>']
    - [3, '<redesign>\b.*\b<spec>|<spec> and (?:the |in the )?(?:code|implementation)|(?:code|implementation) and (?:the |its )?<spec>']
    - [4, '^change (?:the )?(?:\w+ ){0,2}feature']
    - [2.5, '(?:implement|build)\b.{0,40}\b(?:per|from|according to|described in) .{0,25}<spec>|updat\w+ (?:the|its) <spec> (?:too|accordingly|as well)']
    - [2.5, '(?:implement|build|add)\b.*\b(?:updat|keep|chang)\w* (?:the|its) <spec>|<spec>.{0,40}(?:make|bring) the code|code in line with|specify and (?:implement|build)']
    - [-3, '^(?:refine|tighten|flesh|polish|audit|check|are|is|do|does|find)']
  spec_refinement:
    - [1, '<spec>']
    - [1.5, '<refine>\b.*\b<spec>|<spec>\b.*\b<refine>|refine|(?:write|draft|create) (?:up )?(?:an?|the) (?:\w+ ){0,2}<spec>']
    - [2.5, '^(?:define|design|specify|spec out|clarify)']
    - [-2, 'openapi|swagger|(?:per|violates|against) (?:the )?<spec>|<spec> (?:allows|requires)|rfc ?\d+']
    - [-2, '^(?:add|fix|feat)(?!.*\b(?:to|in) the (?:\w+ ){0,3}<spec>)']
    - [2.5, '(?:don''t|do not|without) (?:implement|build|cod|writ\w+ (?:any )?cod)\w*|no code yet|on paper|before (?:we|any\w+) (?:build|code|implement)\w*']
  spec_maintenance:
    - [1.5, '<specs>']
    - [1.5, '(?:<spec>|<docs>)\b.*\b<drift>|<drift>\b.*\b(?:<spec>|<docs>)|cross.?ref\w*|spec (?:audit|maintenance)|corpus']
    - [8, &contract 'workflows?\b.*\b(?:conform\w*|complian\w*|compl(?:y|ies)|contract)|(?:contract|check) compliance\W*$|^(?:review|audit|check) (?:all |the |our )*workflows\W*$']
  memory_audit:
    - [1.5, '<memory>(?! bank)|<allocation>|<size>']
    - [0.5, 'performance']
    - [1.5, 'memory (?:leaks?|usage|use|consumption|growth|footprint|bloat|spikes?)|out of memory|too much (?:memory|ram)']
    - [-3, '^(?:add|implement|show|display|expose|feat)']
  data_model_maintenance:
    - [2, '(?:data|domain) ?models?']
    - [1, '<types>\b.*\b<waste>|<waste>\b.*\b<types>']
    - [-1.5, '^(?:add|implement|fix)|generat\w+|emit\w*|compiler']
  abstraction_audit:
    - [1.5, '<coupling>']
    - [1, '(?:<moving>|<boundary>)\b.*\b<vendor>|<vendor>\b.*\b<boundary>']
    - [-1.5, '<excess>']
  code_philosophy_review:
    - [2, '<excess>']
    - [4.5, '<blunt>|^blow\W*$|(?:a|like|by|from) blow']
  tui_testing:
    - [2, '<test>\b.*\b<tui>|<tui>\b.*\b(?:<test>|testing)|<tui>\b.*\b<spec>(?: says)?\W*$']
    - [-1.5, '^(?:add|implement|fix|build|make)(?!.*<test>)']
    - [-2.5, &unchecked '^(?!<question>|.*\b(?:<test>|<verify>|<inspect>|<changed>|run|through|works?|compare)\b).+']
    - [-1.5, &elsewhere '^(?!.*\b(?:<tui>|<screen>|<keys>)\b).+']
  tui_validation:
    - [2, '<verify>\b.*\b(?:<tui>|<screen>)|<tui>\b.*\b<verify>']
    - [1, '<changed>\b.*\b<tui>|<tui>\b.*\b<changed>']
    - [-2, '^(?:add|implement|fix|build|refactor|make(?! sure))']
    - [-1.5, *unchecked]
    - [-1.5, *elsewhere]
  tdd:
    - [7, 'tdd|test.(?:driven|drive|first)|(?:tests?|cases|assertions) (?:written )?(?:first|before|up front)|red\W+green|(?:write|with|from) (?:a |the )?failing (?:\w+ )?tests?']
  faber:
    - [7, 'faber']
    - [3, '(?:ticket|issue \W?\d+|work item|story|jira|[a-z]{2,5}-\d+)\b.*\b(?:release\w*|end.to.end|all the way|pr|branch|ship\w*)']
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
  "": 0.2
  feature: 0.4
  tdd: -1.5
  implementation: -1.5
  error_recovery: -1.2
  evaluation: -1.2
  self_critique: -1.2
  initialization: -1.2
  iron_manus: -1.2
  faber: -1.2
  documentation: -0.6

# Before a colon these choose a workflow, as its own name does.
prefixes:
  tdd: fast.?track

# Each must match the whole request. `about` holds a run's id or a workflow's name, and `text`
# is passed on as it is.
commands:
  implement: |-
    (?:implement|apply|fix|land|address|act on) (?P<about>(?:[\w'-]+ ){0,4}findings(?: (?:from|of|in) .*)?|
    (?:the |all )*(?:fixes|recommendations|suggestions) (?:from|of) .*(?:audit|run|session|review)\b.*|what .*audit (?:found|suggested)|these|those|(?:all |the )+gaps)
  status: |-
    (?:(?:what(?:'s| is)|show(?: me)?|check) )?(?:the )?(?:current )?(?:(?:workflow|run) )?status(?: of (?:the|my|this) (?:current )?(?:workflow|run))?|
    (?:how is|how's|where is) (?:the|my) (?:workflow|run)(?: going| doing| at)?|(?:what|which)(?: workflow)?(?:'s| is) running(?: now)?|
    where are we(?: at| now)?|how(?:'s| is) it going
  history: |-
    (?:(?:show|list)(?: me)? )?(?:the )?(?:(?:(?:workflow|run) )?history|(?:recent|past|previous) (?:workflow )?(?:runs|sessions))|
    (?:what|which)(?: workflows)? (?:did we|have we|has been|was) run\b.*
  proposals: |-
    (?:(?:show|list|view|review|(?:are there )?any|what|which)(?: me| are)? )?(?:the |all )?(?:pending |open )?(?:workflow )?
    (?:proposals|amendments)(?: are)?(?: there| pending| waiting| open)?
  patterns: |-
    (?:(?:show|list|view)(?: me)? )?(?:the )?(?:confirmed |learned )?(?:workflow )?(?:patterns|pattern report)|
    what(?: patterns)? ha(?:ve|s) (?:you|wfm) (?:learn(?:ed|t)|found|noticed)|how are (?:the|our) workflows (?:doing|performing)
  explain: |-
    (?:workflow )?explain (?P<about>(?<=workflow explain )\S+|\S*[\d_]\S*|(?:the )?[\w -]{1,30} workflow|run \S+)
  abort: |-
    (?:workflow )?abort|stop everything|(?:abort|cancel|stop|halt) (?:the |this )?(?:current |running )?(?:workflow|run)
  checkpoint: |-
    (?:workflow )?(?:checkpoint|pause)|save (?:the )?state and pause|(?:pause|checkpoint) (?:the |this )?(?:current )?(?:workflow|run)
  resume: |-
    (?:workflow )?resume|(?:resume|continue) (?:the |this )?(?:paused |last )?(?:workflow|run)
  workflows: |-
    (?:list|show)(?: me)? (?:the |all )*(?:available )?workflows|(?:what|which) workflows (?:are there|are available|exist|do we have)
  session end: |-
    (?:update|save|refresh|sync) (?:the |your |our |my )?(?:project )?memory(?:[ -]bank)?(?: now| please)?
  remember: |-
    (?:(?:create|make|save|store|add) a (?:new )?memory(?: (?:of|about|that)|:)|remember(?: that|(?: this)?:)|
    (?:update|(?:add|save) (?:this )?(?:to|in)) (?:the |your )?memory(?: bank with|(?: bank)?:))\s+(?P<text>[^\s-][\s\S]*)
  recall: |-
    (?:what do you remember about|search (?:the |your )?memory bank for|recall what we know about) (?P<text>[^\s-].*)

# A full audit that lists two or more topics covers those in place of these.
full_audit: [memory_audit, data_model_maintenance, abstraction_audit]
topics:
  memory_audit: <memory>|<allocation>|performance
  data_model_maintenance: <types>
  abstraction_audit: <coupling>
  spec_maintenance: specs|specifications|spec (?:drift|corpus)
  code_philosophy_review: <excess>

# Clauses that mean something only after another, which must hold what is `given`.
sequels:
  - {after: spec_refinement, says: '^test(?: it| that| them)?\W*$', workflow: tui_testing}
  - {after: spec_refinement, says: '^(?:go ahead and |actually )?(?:implement|build|code|develop|ship|write (?:the|its) (?!.*(?:<spec>|<docs>|<test>))\w+|make it happen)(?! (?:the |its |any )?findings)', workflow: feature}
  - {after: spec_maintenance, says: '^(?:<refine>|rewrite|rework|fill|deepen|improve|finish)', workflow: spec_refinement}
  - {after: data_model_maintenance, says: '^(?:update|sync)\b.*\b<spec>', workflow: spec_maintenance}
  - {after: feature, given: <tui>, says: '^(?:<verify>|check)\b(?! (?:the |for )?(?:<memory>|<types>|<specs>))', workflow: tui_validation}
  - {after: feature, says: '^(?:<verify>|check)\b(?!.*<spec>).*\b(?:<tui>|ui|screens?)', workflow: tui_validation}

# Where the whole request means the first, it does the others' work itself.
absorbs:
  spec_driven_feature: [spec_refinement, feature]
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

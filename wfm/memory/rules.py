"""Recognises a hard rule: text that forbids or requires something, and does not only describe."""

import re

# The patterns are for lower-case text. In English, only the position tells "Never log tokens" from
# "the hook never ran", so a word in the group `opening` must begin a clause.
_PROHIBITION = re.compile(
    r"""\b(?: (?P<opening>never|do\ not|don['\u2019]t)
    | (?:must|shall|should|may)\ never | (?:must|shall)\ not | mustn['\u2019]t
    | forbidden | prohibited | not\ allowed | under\ no\ circumstances
    | niemals | verboten | darf\ nicht | dürfen\ nicht | auf\ keinen\ fall
    | nunca | jamás | jamais | prohibido | proibido | interdit | vietato | ne\ pas\ \w+(?:er|ir|re)
    | no\ (?:debe\w*|usar|uses|modificar|tocar) | não\ (?:deve\w*|usar|use|alterar)
    | никогда | нельзя | запрещ\w+ | не\ (?:долж[её]?н\w*|использ\w+(?:ать|йте|й))
    | nigdy | nie\ wolno | nikdy | asla | yasak\w* | jangan | dilarang | không\ được )\b""",
    re.VERBOSE,
)
_REQUIREMENT = re.compile(
    r"""\b(?: (?P<opening>always|avoid|only\ use|use\ only)
    | must(?![-\ ]haves?\W{0,9}$) | should\ (?:always|not) | mandatory
    | muss | müssen | zwingend | obligatori[oa] | obrigatóri[oa] | obligatoire | siempre | toujours
    | обязательно | всегда | должн[аоы] | должен | zawsze | zorunlu\w* | wajib | bắt\ buộc )\b""",
    re.VERBOSE | re.MULTILINE,
)
# Signs, and languages that put no space between words.
_UNSPACED_PROHIBITION = re.compile(
    r"[⛔🚫]|禁止|严禁|嚴禁|不得|不要[\u4e00-\u9fff]{2}(?![\u3041-\u309f])|切勿|不允许|绝不"
    r"|厳禁|てはいけ|てはなら|ないこと|ないでくだ|금지|하지 마|하지 말"
)
_UNSPACED_REQUIREMENT = re.compile("必须|必須|务必|必ず|반드시|항상")
_CLAUSE_START = re.compile(
    r"(?:^|[.!:;,(\u2013\u2014]|\s-\s|\b(?:and|but|so|please|we|you)\s)[\W\d_]{0,12}\Z",
    re.MULTILINE,
)
_DESCRIBES = re.compile(r"-| \w+[^e\W]ed\b| (?:want|know|understand|like|care)\b")
_SHOUTED = re.compile(r"\b(?:NEVER|ALWAYS|MUST|NOT|DON'T|CRITICAL|IMPORTANT|MANDATORY)\b|[⛔🚫🚨⚠]")
_NOT_PROSE = re.compile(r"`[^`\n]*`|https?://\S+")


def is_rule(text: str) -> bool:
    return strictness(text) > 0


def strictness(text: str) -> int:
    """0 for no rule, 1 for a requirement and 2 for a prohibition; one more if it is in capitals."""
    prose = _NOT_PROSE.sub("CODE", text)
    if _says(prose.lower(), _PROHIBITION, _UNSPACED_PROHIBITION):
        level = 2
    else:
        level = int(_says(prose.lower(), _REQUIREMENT, _UNSPACED_REQUIREMENT))
    return level + bool(level and _SHOUTED.search(prose))


def _says(text: str, words: re.Pattern[str], unspaced: re.Pattern[str]) -> bool:
    def is_order(match: re.Match[str]) -> bool:
        begins = _CLAUSE_START.search(text, max(match.start() - 20, 0), match.start())
        return bool(begins) and not _DESCRIBES.match(text, match.end())

    is_said = any(not match["opening"] or is_order(match) for match in words.finditer(text))
    return is_said or bool(not text.isascii() and unspaced.search(text))

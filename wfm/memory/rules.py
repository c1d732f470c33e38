"""Recognises a hard rule: text that forbids or requires something, and does not only describe."""

import re

# In English only the position tells "Never log tokens" from "the hook never ran".
_CLAUSE_START = r"(?:^|[.!:;,(\u2013\u2014]|\s-\s|\b(?:and|but|so|please|we|you)\s)[\W\d_]{0,12}"
_PROHIBITION = re.compile(
    rf"""{_CLAUSE_START}(?:never|do\ not|don['\u2019]t)\b(?![-\w]|\ \w+[^e\W]ed\b)
    | \b(?:must|shall|should|may)\ never\b | \b(?:must|shall)\ not\b | \bmustn['\u2019]t\b
    | \b(?:forbidden|prohibited|not\ allowed|under\ no\ circumstances)\b
    | \b(?:niemals|verboten|darf\ nicht|dürfen\ nicht|auf\ keinen\ fall)\b
    | \b(?:nunca|jamás|jamais|prohibido|proibido|interdit|vietato|no\ debe\w*|não\ deve\w*)\b
    | \b(?:no\ (?:usar|uses|modificar|tocar)|não\ (?:usar|use|alterar)|ne\ pas\ \w+(?:er|ir|re))\b
    | \b(?:никогда|нельзя|запрещ\w+|не\ (?:должн?\w*|использ\w+(?:ать|йте|й)))\b
    | \b(?:nigdy|nie\ wolno|nikdy|asla|yasak\w*|jangan|dilarang|không\ được)\b
    | 禁止|严禁|嚴禁|不得|不要[\u4e00-\u9fff]{{2}}(?![\u3041-\u309f])|切勿|不允许|绝不
    | 厳禁|てはいけ|てはなら|ないこと|ないでくだ|금지|하지\ 마|하지\ 말""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_REQUIREMENT = re.compile(
    rf"""{_CLAUSE_START}(?:always|avoid|only\ use|use\ only)\b(?![-\w]|\ \w+[^e\W]ed\b)
    | \bmust\b(?![-\ ]haves?\b\W*$) | \bshould\ (?:always|not)\b | \bmandatory\b
    | \b(?:muss|müssen|zwingend|obligatori[oa]|obrigatóri[oa]|obligatoire|siempre|toujours)\b
    | \b(?:обязательно|всегда|должн[аоы]|должен|zawsze|zorunlu\w*|wajib|bắt\ buộc)\b
    | 必须|必須|务必|必ず|반드시|항상""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_SHOUTED = re.compile(r"\b(?:NEVER|ALWAYS|MUST|NOT|DON'T|CRITICAL|IMPORTANT|MANDATORY)\b|[⛔🚫🚨⚠]")
_SIGNS = re.compile(r"[⛔🚫]")
_NOT_PROSE = re.compile(r"`[^`\n]*`|https?://\S+")


def is_rule(text: str) -> bool:
    return strictness(text) > 0


def strictness(text: str) -> int:
    """0 for no rule, 1 for a requirement and 2 for a prohibition; one more if it is in capitals."""
    prose = _NOT_PROSE.sub("CODE", text)
    forbids = _PROHIBITION.search(prose) or _SIGNS.search(prose)
    level = 2 if forbids else int(bool(_REQUIREMENT.search(prose)))
    return level + bool(level and _SHOUTED.search(prose))

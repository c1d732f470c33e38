"""What a heading, a label or a file name is about.

These words only improve on what `questions` infers from a passage's position and form, so a bank
in another language still gets its answers.
"""

import functools
import re
from typing import Literal

from wfm.memory.briefing.passages import Passage

Stage = Literal["done", "next", "current"]


def _words(spaced: str, unspaced: str) -> re.Pattern[str]:
    """Matches lower-case text in which a word begins with one of `spaced`. `_` is a space."""
    beginnings = "|".join(spaced.split()).replace("_", "[ -]")
    return re.compile("|".join([rf"\b(?:{beginnings})", *unspaced.split()]))


PURPOSE = _words(
    r"""purpose overview about summary description objective goal mission vision what_(?:is|this)
    why intro zweck ziel überblick übersicht prop[oó]sito objetivo objectif resum descri visão scopo
    цел[ьи] обзор описание назначение суть cel\b opis amaç özet mục_tiêu tổng_quan tujuan""",
    "概要 概述 目的 目标 目標 简介 簡介 定位 개요 목적 목표",
)
TESTING = _words(r"test qa\b prueba prüf тест kiểm_thử pengujian", "测试 測試 テスト 테스트")
RULES = _words(
    r"""(?<!business_)rules?\b constraints? never don.?ts?\b do_not forbidden mandatory guardrail
    critical_req invariant non_negotiable out_of_scope non_goal (?:important|key)_(?:pattern|note)
    convention regel einschränk regla regra règle restri[cçz] contrainte правил ограничен запре
    zasad ograniczen kural k\u0131s\u0131t quy_tắc ràng_buộc aturan batasan""",
    "约束 約束 禁止 红线 规范 注意事项 制約 ルール 注意事項 규칙 제약 금지",
)
DECISIONS = _words(
    r"decision entscheid decisi[oó] decis[õã] décision решени decyzj karar quyết_định keputusan",
    "决策 決策 决定 決定 결정",
)
PROBLEMS = _words(
    r"""known issues?\b block(?:er|ed) gotcha pitfall caveat open_question problem problème
    проблем sorun vấn_đề masalah""",
    "问题 問題 課題 이슈 문제",
)
_STAGES: dict[Stage, re.Pattern[str]] = {
    "next": _words(
        r"""next to_?dos?\b upcoming remaining pending planned backlog roadmap future priorit left
        not_(?:yet|started|done|implemented) outstanding nächste offene? ausstehend pr[oó]xim
        siguiente pendi?ente falta prochain à_faire prossim следующ наступн осталось предстоит
        дальнейш планы następn sonraki s\u0131radaki yap\u0131lacak kalan
        tiếp_theo selanjutnya berikut""",
        "下一步 下一阶段 待办 待辦 待完成 待开发 后续 後續 未完成 次の 今後 残 다음 남은 향후",
    ),
    "done": _words(
        r"""recent latest completed? done finished what_works implemented history previous earlier
        archive change_?log changes accomplish evolution resolved session_log erledigt abgeschlossen
        letzte änderung recien récent completad concluíd terminé cambios mudanças недавн последн
        заверш выполнен сделано изменени работает ostatni son_değ tamamlan gần_đây hoàn_thành
        selesai""",
        "最近 近期变更 已完成 变更 變更 历史 完了 変更 履歴 최근 완료 변경",
    ),
    "current": _words(
        r"""current focus in_(?:progress|flight) ongoing now\b wip\b status state\b sprint doing
        active_(?:task|work|dev|focus) working_on aktuell fokus stand\b in_arbeit actual atual
        actuel attual foco enfoque estado en_(?:curso|cours|progreso) em_(?:andamento|progresso)
        текущ поточн фокус статус в_(?:работе|процессе) сейчас aktualn bieżąc mevcut güncel şu_an
        odak hiện_tại đang saat_ini""",
        "当前 當前 目前 进行中 進行中 正在 現在 フォーカス 현재 진행",
    ),
}
# "Current tech stack" and "Current decisions" are not work in progress.
_NOT_WORK = _words("metric stack architecture config environment insight challenge", "配置")
_VAGUE = _words(r"priorit roadmap future backlog planned long medium mid status state\b sprint", "")
_SOON = _words("next immediate short in_progress", "")
_MAX_TITLE = 60
_LABEL = re.compile(r"[\W\d]{0,8}([^\n:\uff1a`]{2,40})[:\uff1a]")


def is_about(topic: re.Pattern[str], passage: Passage) -> bool:
    return any(topic.search(title.lower()) for title in (*passage.headings, passage.lead))


def label_of(passage: Passage) -> str:
    """The `Label` of a passage that begins with `Label:`, in lower case."""
    return match[1].lower() if (match := _LABEL.match(passage.beginning)) else ""


def stage_of(passage: Passage) -> Stage | None:
    """Whether the passage tells of finished, planned or current work, by its nearest title.

    Its own label counts only where headings are no guide, since `Status:` can be anything's.
    """
    lead = passage.lead if len(passage.lead) <= _MAX_TITLE else ""
    stages = [_stage(title) for title in (*passage.headings, lead)]
    nearest, labelled = next(filter(None, reversed(stages)), None), _stage(label_of(passage))
    is_unguided = passage.date or not (passage.headings or nearest)
    if labelled and (is_unguided or (labelled == "next" and not passage.is_item)):
        return labelled
    return "done" if nearest == "current" and "done" in stages and not passage.date else nearest


def is_vague(passage: Passage) -> bool:
    """Whether its title, such as `Roadmap` or `Status`, may mean more than the work at hand."""
    titles = " ".join((*passage.headings[-1:], passage.lead)).lower()
    titles += f" {label_of(passage)}" * (_stage(label_of(passage)) == "next")
    return bool(_VAGUE.search(titles)) and not _SOON.search(titles)


@functools.lru_cache(maxsize=4096)
def _stage(title: str) -> Stage | None:
    """The stage that the title names first, as in "Current focus: finish the next release"."""
    title = title.lower()
    found = [(m.start(), stage) for stage, words in _STAGES.items() if (m := words.search(title))]
    stage: Stage | None = min(found)[1] if found else "done" if "✅" in title else None
    is_other = any(topic.search(title[:30]) for topic in (_NOT_WORK, DECISIONS, PROBLEMS))
    return None if stage == "current" and is_other else stage

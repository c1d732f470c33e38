import os
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wfm.memory import markers
from wfm.memory.search import match

FILLER = "Nothing of interest happened on that day. " * 30


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("We retried the connections.", "retry connection"),
        ("Call parseHTTPResponse first.", "http response"),
        ("Call parseHTTPResponse first.", "parse_http_response"),
        ("Call load_user_profile first.", "loadUserProfile"),
        ("Call load_user_profile first.", "loaduserprofile"),
        ("Stored in SQLite.", "sqlite"),
        ("Shorten the URLs.", "url"),
        ("See src/auth/tokens.py.", "auth/tokens.py:12"),
        ("Le café est fermé.", "CAFE"),
        ("The resume is stored.", "re\u0301sume\u0301"),
        ("Große Dateien", "grosse"),
        ("Ошибка подключения", "ошибка"),
        ("डेटाबेस धीमा है", "डेटाबेस"),
        ("我们决定迁移数据库到新服务器", "数据库迁移"),
        ("需要先加锁再写入", "锁"),
        ("使用Redis缓存", "redis"),
        ("ログイン画面のバグを修正した", "ﾛｸﾞｲﾝ"),
        ("데이터베이스를 옮겼다", "데이터베이스"),
        ("To be or not to be.", "to be"),
        ("Drop the table.", '"table AND (NEAR* -x title: ^'),
        ("<!-- Ask Priya before deploying -->", "priya"),
        ("---\ntags:\n  - billing\n---\nText.", "billing"),
        (b"\xef\xbb\xbf# Latin\r\n\r\ncaf\xe9 \0 opens\r\n", "opens"),
    ],
)
def test_a_query_finds_the_note(notes, text, query):
    assert notes.write(wanted=text, other="Unrelated 数字 words.").find(query) == ["wanted"]


@pytest.mark.parametrize(
    "query", ["", " \n", '"', "*", "()", "_", "AND", "\0", "\udcff", "🙂", "zebra", "the zebra"]
)
def test_a_query_that_nothing_matches_has_no_hits(notes, query):
    assert notes.write(one="The cache is cold.").find(query) == []


def test_a_very_long_query(notes):
    noise = " ".join(f"w{n}" for n in range(50_000))
    assert notes.write(one="The cache.").find(f"cache {noise} {'x' * 100_000}") == ["one"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(text=st.text(), query=st.text(st.characters()))
def test_any_note_and_any_query_give_one_printable_line(notes, text, query):
    [hit] = notes.write(one=f"{text * 20}\n\nneedle").hits(f"needle {query}")
    assert hit.excerpt.splitlines() == [hit.excerpt]
    assert len(hit.excerpt) <= 240
    assert "\x1b" not in hit.excerpt


def test_the_title_counts_most_and_then_the_opening(notes):
    notes.write(
        a=f"# Diary\n{FILLER}\nDeadlock.",
        b=f"# Diary\nDeadlock.\n{FILLER}",
        c=f"# Deadlock\nDiary.\n{FILLER}",
    )
    assert notes.find("deadlock") == ["c", "b", "a"]
    assert notes.find("deadlock", limit=2) == ["c", "b"]
    assert notes.find("deadlock", limit=0) == notes.find("deadlock", limit=-1) == []


def test_a_rare_word_outweighs_a_common_one(notes):
    notes.write(**{f"n{n}": "Server notes." for n in range(5)}, rare="Timeout notes.")
    assert notes.find("server timeout")[0] == "rare"


def test_every_file_but_the_index_is_searched(project, notes):
    names = [".cline/task-logs/one.md", "memory-bank/progress.md"]
    project.write(dict.fromkeys([*names, ".cline/memory-index.md", "README.md"], "Kestrel."))
    assert [hit.path for hit in notes.hits("kestrel")] == names


def test_a_file_is_found_by_its_name_even_if_that_is_not_utf8(notes):
    name = os.fsdecode(b"techContext\xff")
    assert notes.write(**{name: ""}).find("tech context") == [name]


def test_wfms_marks_are_not_text_but_its_block_is(notes):
    header = markers.header_line("decision", status="superseded")
    notes.write(one=markers.with_block(f"{header}\n# Queue\n".encode(), "Use Kafka."))
    assert notes.find("wfm superseded format kind begin rewritten marks end") == []
    assert [hit.excerpt for hit in notes.hits("kafka queue")] == ["Queue: Use Kafka."]


def test_a_file_that_vanishes_meanwhile_is_passed_over(notes):
    bank = notes.write(one="Kestrel.", two="Kestrel.").bank
    assert len(bank.files) == 2
    notes.path("one").unlink()
    assert match(bank, "kestrel", embeddings=False).best(5) == [".cline/notes/two.md"]


def test_a_repository_without_a_bank(notes):
    assert notes.find("anything") == []


def test_nothing_is_written_in_the_repository(project, notes):
    notes.write(one="Kestrel.")
    before = project.snapshot(), sorted(project.root.rglob("*"))
    assert notes.find("kestrel") == ["one"]
    assert (project.snapshot(), sorted(project.root.rglob("*"))) == before


def test_a_search_without_the_model_imports_nothing_heavy(project, notes):
    notes.write(one="Kestrel.")
    script = """if True:
        import sys
        from wfm.memory.bank import Bank
        from wfm.memory.search import match
        heavy = {"pydantic", "pygit2", "yaml", "numpy", "onnxruntime", "huggingface_hub"}
        found = match(Bank.open(), "kestrel", embeddings=True).scores
        print(len(found), heavy & sys.modules.keys())
    """
    assert project.run(sys.executable, "-c", script).stdout == b"1 set()\n"


@pytest.mark.parametrize(
    "prompt",
    [
        "And what is left to build, and what is known to be broken?",
        "What works, what is left to build, and what is known to be broken?",
        "How do the parts fit together? Cite files in backticks, and wfm says when they change.",
    ],
)
def test_the_prompts_of_earlier_and_current_templates_are_not_indexed(notes, prompt):
    notes.write(blank=f"# Part\n\n<!-- {prompt} -->\n", own="<!-- Backticks are broken. -->")
    assert notes.find("broken backticks") == ["own"]


def test_an_underlined_heading_is_a_title(notes):
    (hit,) = notes.write(one="Kestrels\n========\n\nThey hover.\n").hits("kestrels")
    assert hit.excerpt == "Kestrels: They hover."


def test_without_the_model_no_extra_is_imported(notes):
    notes.write(one="Kestrel.")
    script = (
        "import sys, wfm; print(len(wfm.recall('kestrel')),"
        " [name for name in sys.modules if name.startswith(('wfm.extras', 'markdown_it'))])"
    )
    assert notes.project.run(sys.executable, "-c", script).stdout == b"1 []\n"

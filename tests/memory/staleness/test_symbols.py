import pytest

from wfm.memory.staleness.stale import citations

LOGIN = "def login(user):\n    digest = hashlib.sha256(user.password)\n"


@pytest.mark.parametrize(
    ("symbol", "old", "new"),
    [
        ("login()", "def login", "# Once login.\ndef enter"),
        ("auth.login", "login", "enter"),
        ("Session.close", "close", "end"),
        ("MAX_TRIES", "MAX_TRIES", "TRIES"),
    ],
)
def test_a_symbol_is_stale_when_its_name_is_gone_and_not_when_its_body_changes(
    noted, symbol, old, new
):
    noted.says(f"Mind `{symbol}`.\n")
    noted.project.commit({"src/auth.py": noted.auth.replace("256", "512").replace("= ", "= not ")})
    assert noted.stale() == []
    commit = noted.edit(old, new)
    noted.project.commit({"src/auth.py": noted.auth.replace(old, new) + "later = 1\n"})
    assert [(s.describe(), s.commit) for s in noted.flags()] == [(f"{symbol} is gone", commit)]


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.parametrize("cited", ["`login()` in `src/auth.py`", "`src/auth.py::login`"])
def test_a_move_is_stale_only_where_the_note_gives_the_file(noted, cited, committed):
    noted.project.commit({".cline/notes/vague.md": "Mind `login()`.\n"})
    noted.says(f"Mind {cited}.\n")
    noted.project.write({"src/auth.py": noted.auth.replace(LOGIN, "")})
    assert [stale.kind for stale in noted.flags()] == ["gone", "gone"]
    noted.project.write({"src/gate.py": LOGIN})
    commit = noted.project.commit() if committed else None
    assert [(s.path, s.kind, s.now, s.commit) for s in noted.flags()] == [
        (noted.note, "moved", "src/gate.py", commit)
    ]


def test_a_symbol_is_followed_through_a_rename_to_the_commit_that_removed_it(noted):
    noted.project.commit({noted.note: "Mind `login()` and `Session.open()`.\n"})
    noted.move()
    commit = noted.delete("src/login.py")
    assert [(s.describe(), s.commit) for s in noted.flags()] == [
        ("login() is gone", commit),
        ("Session.open() is gone", commit),
    ]


@pytest.mark.parametrize(("bases", "expected"), [("", ["Session.close is gone"]), ("(Base)", [])])
def test_a_member_must_be_in_its_class_unless_it_may_be_inherited(noted, bases, expected):
    noted.says("Mind `Session.close`.\n")
    source = f"class Session{bases}:\n    pass\n"
    noted.project.commit({"src/auth.py": source, "src/other.py": "def close():\n    pass\n"})
    assert noted.stale() == expected


def test_a_librarys_name_is_not_stale_when_the_project_stops_using_it(noted):
    noted.says("Hash with `hashlib.sha256`.\n")
    noted.edit("sha256", "sha512")
    assert noted.stale() == []


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("`login()` calls `check_quota()`.", ["check_quota()"]),
        ("Use `Session.renew`.", ["Session.renew"]),
        ("`check_quota()` in `src/auth.py` limits it.", ["check_quota()"]),
        ("Time it with `perf_counter()`.", []),
        ("`login()` should call `check_quota()`.", []),
        ("Use `login()` instead of `check_quota()`.", []),
    ],
)
def test_a_symbol_that_never_existed(noted, text, missing):
    noted.project.commit({noted.note: f"{text}\n"})
    assert noted.stale() == [f"{symbol} does not exist" for symbol in missing]


@pytest.mark.parametrize(
    ("cited", "parameters", "is_stale"),
    [
        ("login(user)", "user, realm", True),
        ("login(user)", "account", True),
        ("login(user: User) -> bool", "", True),
        ("login(user=me)", "account", True),
        ("login(request.user)", "user, realm", True),
        ("login(request.user)", "account", False),
        ("login(user)", "user, realm=None", False),
        ("login(user)", "\n    user: User,\n", False),
        ("login()", "user, realm", False),
        ("login(user, ...)", "user, realm", False),
    ],
)
def test_a_signature_is_stale_when_it_no_longer_fits(noted, cited, parameters, is_stale):
    noted.says(f"Call `{cited}`.\n")
    commit = noted.edit("login(user)", f"login({parameters})")
    assert [(s.kind, s.commit) for s in noted.flags()] == [("changed", commit)] * is_stale


def test_a_signature_that_never_fitted(noted):
    noted.project.commit({noted.note: "Call `Session.open(timeout)`.\n"})
    assert noted.stale() == ["Session.open(timeout) has other parameters"]


@pytest.mark.parametrize(
    ("path", "symbol", "source"),
    [
        ("a.ts", "load(id)", "export async function load(id: string) {}"),
        ("a.js", "load(id)", "export const load = (id) => {}"),
        ("a.ts", "Store.load(id)", "class Store {\n  async load(id: string): Promise<T> {}\n}"),
        ("a.go", "Store.Load(id int)", "package a\nfunc (s *Store) Load(id int) error {}"),
        ("a.rs", "Store::load(&self, id)", "impl<T> Store<T> { pub fn load(&self, id: u8) {} }"),
    ],
)
def test_signatures_in_other_languages(noted, path, symbol, source):
    noted.project.commit({path: source})
    noted.says(f"Call `{symbol}`.\n")
    assert citations(noted.bank) == [(noted.note, 1, path)]
    noted.project.commit({path: source.replace("id", "key")})
    assert noted.stale() == [f"{symbol} has other parameters"]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("Store.java", "class Store { int loadAll() { return 1; } }"),
        ("store.ts", "interface Store {\n  loadAll: boolean;\n}"),
    ],
)
def test_a_field_and_a_language_without_a_grammar(noted, path, source):
    noted.project.commit({path: source})
    noted.says("Mind `loadAll`.\n")
    assert citations(noted.bank) == [(noted.note, 1, path)]
    noted.project.commit({path: source.replace("loadAll", "load"), "NEWS.md": "No loadAll.\n"})
    assert noted.stale() == ["loadAll is gone"]

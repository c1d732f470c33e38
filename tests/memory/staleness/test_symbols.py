import pytest

from wfm.memory.staleness.source_code import definition

LOGIN = "def login(user):\n    digest = hashlib.sha256(user.password)\n"


@pytest.mark.parametrize(
    ("symbol", "old", "new"),
    [
        ("login()", "sha256", "sha512"),
        ("auth.login", "sha256", "sha512"),
        ("Session.close", "False", "None"),
        ("MAX_TRIES", "= 3", "= 5"),
    ],
)
def test_only_an_edit_of_its_own_definition_changes_a_symbol(noted, symbol, old, new):
    noted.says(f"Mind `{symbol}`.\n")
    noted.edit("True", "1")
    assert noted.stale() == []
    noted.edit(old, new)
    assert noted.stale() == [f"{symbol} has changed"]


def test_formatting_and_comments_change_no_symbol(noted):
    noted.says("Mind `login()`.\n")
    noted.edit("login(user):", "login(\n    user,\n):\n    # A comment.")
    assert noted.stale() == []


@pytest.mark.parametrize("committed", [True, False])
def test_a_symbol_moves_to_another_file(noted, committed):
    noted.says("Mind `login()`.\n")
    noted.project.write({"src/auth.py": noted.auth.replace(LOGIN, "")})
    assert noted.stale() == ["login() is gone"]
    noted.project.write({"src/gate.py": LOGIN})
    if committed:
        noted.project.commit()
    assert noted.stale() == ["login() moved to src/gate.py"]


def test_a_symbol_is_known_to_be_gone_without_an_earlier_run(noted):
    noted.project.commit({noted.note: "Mind `login()` and `Session.open()`.\n"})
    noted.move()
    noted.delete("src/login.py")
    assert noted.stale() == ["Session.open() is gone", "login() is gone"]


def test_a_symbol_follows_its_file(noted):
    noted.says("Mind `login()`.\n")
    noted.move()
    assert noted.stale() == []


def test_a_cited_file_tells_apart_symbols_of_the_same_name(noted):
    noted.project.commit({"src/admin.py": LOGIN, ".cline/notes/vague.md": "`login()`\n"})
    noted.says("Mind `src/auth.py::login`.\n")
    noted.edit("def login", "def enter")
    assert noted.stale() == ["login is gone"]


@pytest.mark.parametrize(
    ("path", "symbol", "source"),
    [
        ("a.ts", "load()", "export async function load(id: string) {\n  body\n}"),
        ("a.js", "load()", "export const load = (id) => {\n  body\n}"),
        ("a.ts", "Store.load", "class Store {\n  async load(id): Promise<T> {\n    body\n  }\n}"),
        ("a.go", "Store.Load", "func (s *Store) Load(id int) error {\n\tbody\n}"),
        ("a.rs", "Store::load", "impl<T> Store<T> {\n    pub fn load() {\n        body\n    }\n}"),
        ("A.java", "Store#load", "public class Store {\n  public int load() {\n    body\n  }\n}"),
        ("a.rb", "Store.load", "class Store\n  def self.load\n    body\n  end\nend"),
        ("a.c", "load()", "static char *load(int id) {\n  body\n}"),
    ],
)
def test_definitions_in_other_languages(path, symbol, source):
    found = "\n".join(definition(f"{source}\nload(after);\n", path, symbol))
    assert "body" in found
    assert "after" not in found

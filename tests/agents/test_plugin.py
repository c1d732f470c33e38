from agents import plugin

from wfm.agents.tool_calls import read_tool_call

from helpers.projects import CHECKOUT


def test_the_published_plugin_is_current():
    files = (file for folder in plugin.FOLDERS for file in (CHECKOUT / folder).rglob("*"))
    published = {str(f.relative_to(CHECKOUT)): f.read_text() for f in files if f.is_file()}
    assert published == plugin.render(), "run `make docs`"


def test_a_tool_of_the_plugins_server_counts_as_its_command():
    call = read_tool_call("mcp__plugin_wfm_wfm__submit", {"run": "one"}, "/")
    assert call.scripts == ("wfm submit '' --run=one",)

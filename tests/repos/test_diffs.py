from hypothesis import given, settings
from hypothesis import strategies as st

from curation.repos.commits import read_commits
from curation.repos.diffs import changed_files, hunks_between
from curation.sandbox.tree import File, with_hunks

LINES = [
    b"a",
    b"b",
    b"@@ -1 +1 @@",
    b"diff --git a/x b/x",
    b"index 1..2",
    b"--- a/x",
    b"\\ No newline",
    b"\xff",
    b"\r",
    b"",
]
contents = st.lists(st.sampled_from(LINES), min_size=1, max_size=8).map(b"\n".join)


@settings(max_examples=25)
@given(
    contents,
    contents,
    st.sampled_from(["x", ":x", "a b\tc", 'q"\n', "é*"]),
    st.sampled_from(["s", ":100644", "s\n\n\x1eb"]),
)
def test_git_output_is_read_rightly_whatever_names_and_lines_look_like(repo, finder, old, new, name, message):
    pair = repo.commit("Old", {name: old}), repo.commit(message, {name: new})
    repository = finder.get("acme/shop")
    [files] = changed_files(repository, [pair])
    assert [file.path for file in files] == ([name] if old != new else [])
    assert with_hunks(File(old), File(new), hunks_between(repository, *pair, files).get(name, [])).data == new
    assert read_commits(repository, [pair[1]], "-1")[pair[1]].subject == message.partition("\n")[0]


def test_attributes_of_the_working_folder_hide_no_hunk(repo, finder, tmp_path):
    pair = repo.commit("Old", {"a.py": "1\n"}), repo.commit("New", {"a.py": "2\n"})
    (tmp_path / ".gitattributes").write_text("*.py -diff\n")
    repository = finder.get("acme/shop")
    assert hunks_between(repository, *pair, changed_files(repository, [pair])[0])["a.py"][0].added == ["2"]


def test_added_deleted_and_submodule_entries_say_so(repo, finder):
    first = repo.commit("Old", {"gone": "1\n"})
    repo.git("rm", "gone")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{first},module")
    repo.git("commit", "-m", "New")
    repository = finder.get("acme/shop")
    [[gone, module]] = changed_files(repository, [(first, repo.head)])
    assert (gone.is_added, gone.is_deleted, gone.is_submodule) == (False, True, False)
    assert (module.is_added, module.is_deleted, module.is_submodule) == (True, False, True)
    assert [entry.is_submodule for entry in repository.tree(repo.head)] == [True]

"""Every reason for which a change, a comment or a candidate is dropped. The manual's table comes from here."""

from enum import StrEnum
from typing import Self

_ANOTHER_CHANGE = "Choose another change; this one makes no fair sample."
_SET_ROLES = "If files were given the wrong role, correct them under `[roles]` in the repository's settings."
_REWORD = "Reword the query; `arb propose` takes --title, --body and --set FIELD=TEXT."
_ONE_COMMIT = "Propose one commit of the change, as PATH@COMMIT."
_FETCH = "Fetch the commit into the clone, or set --remote-base."
_ANOTHER_COMMENT = "Choose another review comment; this one makes no fair sample."
_ANOTHER_JOB = "Nothing; other jobs of the change are judged on their own."
_OTHER_STAYS = "Nothing; the other sample stays."
_TO_BE_EXPECTED = "Every repository has some of these, and nothing needs mending."
_AUDIT_AGAIN = "Reword the query, and audit it again."


class Reason(StrEnum):
    """A reason's name in files, what it means, and what a curator can do about it."""

    meaning: str
    remedy: str

    def __new__(cls, name: str, meaning: str = "", remedy: str = _ANOTHER_CHANGE) -> Self:
        reason = str.__new__(cls, name)
        reason._value_ = name
        reason.meaning = meaning
        reason.remedy = remedy
        return reason

    @property
    def remedy_in_bulk(self) -> str:
        """The remedy for a curator who mines a whole repository, and so has chosen no change or comment."""
        is_for_one_sample = self.remedy.startswith((_ANOTHER_CHANGE, _ANOTHER_COMMENT, _ONE_COMMIT, _REWORD))
        return _TO_BE_EXPECTED if is_for_one_sample else self.remedy

    # Changes
    BACKPORT = "backport", "The change repeats one from another branch."
    BOT = "bot", "A bot wrote the change or the comment."
    COMMITS_GONE = "commits_gone", "The pull request's commits are no longer in the repository.", _FETCH
    DOCS_ONLY = "docs_only", "Only docs, comments, imports or layout changed.", _SET_ROLES
    EMPTY_CHANGE = "empty_change", "The change touches no file."
    HOUSEKEEPING = (
        "housekeeping",
        "The title speaks of style, a release or dependencies.",
        "If it does change behaviour, propose it with a --title that says so.",
    )
    MERGES_A_BRANCH = "merges_a_branch", "What Gerrit reviewed is a merge commit."
    NOT_MERGED = "not_merged", "The change was abandoned, or is still open."
    NOT_ON_A_BRANCH = (
        "not_on_a_branch",
        "The change was merged, but no branch or tag holds it, so a release could not find its base.",
        "Mine again with --update.",
    )
    OCTOPUS_MERGE = "octopus_merge", "The commit merges several branches at once."
    OUTSIDE_FOLDER = (
        "outside_folder",
        "The change lies outside the folder that was named.",
        "Give the top of the repository.",
    )
    REVERT = "revert", "The change undoes an earlier one."
    ROOT_COMMIT = "root_commit", "The commit has no parent, and so no base."
    SHALLOW_BOUNDARY = (
        "shallow_boundary",
        "The clone is shallow, and lacks the commit's parent.",
        "Run `git fetch --unshallow` in the clone.",
    )
    SWEEPING_CHANGE = (
        "sweeping_change",
        "The change, or the answer to a comment, has over 25 files, fixtures aside, or over 15 of source and tests.",
        _ONE_COMMIT,
    )
    UNREADABLE_FILE = (
        "unreadable_file",
        "The repository lacks the content of a file that the change touches.",
        "Use a whole clone; `git fsck` shows what is missing. A mirror may leave out very large files.",
    )
    UNREADABLE_PATH = "unreadable_path", "A path is not UTF-8, or holds a control character."

    # Samples without gold
    NO_FLAKY_JOB = "no_flaky_job", "No job failed and then passed on the same commit."
    CLOSED_BY_A_CHANGE = (
        "closed_by_a_change",
        "A commit or a pull request of the repository refers to the issue.",
    )
    NO_OUTSIDE_CAUSE = (
        "no_outside_cause",
        "No maintainer's last words put the issue's cause outside the repository.",
    )
    NO_OTHER_REPOSITORY = (
        "no_other_repository",
        "No other of the repositories is in the query's language.",
        "Name more repositories.",
    )
    NAMES_A_REPOSITORY = (
        "names_a_repository",
        "The query names its own repository, or the one that it is asked of.",
    )
    MAY_HAVE_AN_ANSWER = (
        "may_have_an_answer",
        "The other repository has a file with the name of the query's gold.",
    )

    # What a task needs of a change
    FIX_IN_NEW_FILES = (
        "fix_in_new_files",
        "Most of the change is in new source files or in examples, which cannot be gold.",
    )
    GOLD_NOT_AT_BASE = "gold_not_at_base", "Every file that would be gold is new."
    INCIDENTAL_TEST_CHANGE = (
        "incidental_test_change",
        "The tests gain nothing, and share no name with the change.",
    )
    MIXED_CHANGE = (
        "mixed_change",
        "A changed source file, or most changed files, share no name with the anchor edit.",
        _ONE_COMMIT,
    )
    NO_EXISTING_TEST = (
        "no_existing_test",
        "No test that exists at the base changed.",
        "A new test can still give a sample of its failure, with `arb reproduce` or `arb propose --reproduce`.",
    )
    NO_LEAD = (
        "no_lead",
        "Nothing in the query points to any gold file of an edit, or to each one of a comment.",
    )
    NO_REPORT = (
        "no_report",
        "The change closes no known issue, and its own words do not say what goes wrong or what is wanted.",
        "Mine with --source github, which reads the issues.",
    )
    NO_RIPPLE = "no_ripple", "No edit shares a changed name with another existing source file."
    NO_SOURCE_CHANGE = "no_source_change", "No source file changed.", _SET_ROLES
    NO_TEST_CHANGE = "no_test_change", "No test changed, so nothing can show a failure.", _SET_ROLES
    ONLY_MOVED = "only_moved", "What would be gold changed only because code moved or was renumbered."
    PASSIVE_ANCHOR = (
        "passive_anchor",
        "Every edit that could be the anchor is an import, an export line or an example in the docs.",
    )
    SEVERAL_ISSUES = "several_issues", "The change closes several issues, so its files answer no one of them."
    TITLE_SAYS_NOTHING = (
        "title_says_nothing",
        "The title is a placeholder, such as `wip` or `Merge commit from fork`.",
        "Say what the change is for; `arb propose` takes --title and --body.",
    )
    TOO_MANY_GOLD = "too_many_gold", "The answer has more files than the task allows.", _ONE_COMMIT
    TRIVIAL_TEST_CHANGE = "trivial_test_change", "Only comments, imports or layout changed in the tests."

    # Review comments
    ANSWER_UNCLEAR = (
        "answer_unclear",
        "An edit to another file may answer the comment, but the evidence is weak or fits another thread as well.",
        _ANOTHER_COMMENT,
    )
    APPROVAL = "approval", "The comment only approves.", _ANOTHER_COMMENT
    ASKS_NOTHING = (
        "asks_nothing",
        "The comment asks for no change, and led to none elsewhere.",
        _ANOTHER_COMMENT,
    )
    DECLINED = "declined", "The author's reply turns the request down, or puts it off.", _ANOTHER_COMMENT
    NIT = "nit", "The comment is about wording or style, and led to no change elsewhere.", _ANOTHER_COMMENT
    NO_ANSWER_ELSEWHERE = (
        "no_answer_elsewhere",
        "No later edit to another source or test file bears on the comment.",
        _ANOTHER_COMMENT,
    )
    NO_LATER_COMMIT = "no_later_commit", "The author committed nothing after the comment.", _ANOTHER_COMMENT
    NO_REVIEW_COMMENT = (
        "no_review_comment",
        "The change has no review comment.",
        "Give the URL of a pull request or a Gerrit change that was reviewed; a commit holds no comments.",
    )
    NOT_ON_A_FILE = (
        "not_on_a_file",
        "The comment is on the commit message, or on the change as a whole.",
        _ANOTHER_COMMENT,
    )
    OWN_COMMENT = "own_comment", "The change's own author wrote the comment.", _ANOTHER_COMMENT
    REVIEWED_COMMIT_GONE = "reviewed_commit_gone", "The repository lacks the reviewed commit.", _FETCH

    # CI jobs
    BASE_BRANCH_MOVED = (
        "base_branch_moved",
        "The job runs on a merge with the base branch, which changed between the failure and the pass.",
        _ANOTHER_JOB,
    )
    FAILING_COMMIT_GONE = (
        "failing_commit_gone",
        "The repository lacks the commit on which the job failed, or the one on which it passed.",
        _FETCH,
    )
    FIXED_OUTSIDE_SOURCE = (
        "fixed_outside_source",
        "The job passed although no existing source file was edited.",
        _SET_ROLES,
    )
    GREEN_AFTER_REBASE = (
        "green_after_rebase",
        "Changes from upstream may be what made the job pass.",
        _ANOTHER_JOB,
    )
    LOG_EXPIRED = (
        "log_expired",
        "GitHub has deleted the job's log.",
        "Mine within 90 days of a run, and keep the --raw folder.",
    )
    LOG_MISSING = "log_missing", "The job wrote no log, as when it lost its runner.", _ANOTHER_JOB
    LOG_NEEDS_TOKEN = (
        "log_needs_token",
        "GitHub refused access to the job's log.",
        "Set GITHUB_TOKEN to a token that may read the repository's Actions, and mine again.",
    )
    LOG_NOT_COLLECTED = (
        "log_not_collected",
        "The job's log was not downloaded.",
        "Mine again without --offline.",
    )
    NEVER_GREEN = "never_green", "The job never passed afterwards.", _ANOTHER_JOB
    STILL_RED = "still_red", "The job failed again, and the later failure stands for both.", _ANOTHER_JOB

    # Running tests
    BROKEN_ENVIRONMENT = (
        "broken_environment",
        "The install failed, or the tests do not run even with the fix.",
        "Read the drop's detail, correct `[tests]` in the repository's settings, and run `arb reproduce --retry`.",
    )
    DEPENDENCY_UPGRADE = (
        "dependency_upgrade",
        "The old code fails only on the packages that the change itself upgrades.",
    )
    FAILS_WITH_FIX = (
        "fails_with_fix",
        "No test goes from failing to passing, and some fail even with the fix.",
        "Run the tests on the fix yourself; they may need the network or another program.",
    )
    FLAKY = (
        "flaky",
        "The result changes from one run of the same code to the next.",
        "For a local run, try `arb reproduce --retry` on a quiet machine.",
    )
    NEEDED_FILE_NOT_AT_BASE = "needed_file_not_at_base", "The tests need a file that the fix adds."
    NO_BREAK = "no_break", "The anchor's edit alone breaks nothing that another existing file must mend."
    NO_FAILURE = "no_failure", "The tests pass without the fix."
    NO_FIX_COMMIT = "no_fix_commit", "The row does not say which commit fixed it.", "Set `gold.fix_commit`."
    NO_RUNNER = (
        "no_runner",
        "The fix changes no test that a known tool runs.",
        "Name the `runner` and its `command` under `[tests]` in the repository's settings.",
    )
    NO_TEST_FAILURE = "no_test_failure", "The output shows no failing test that can be quoted."
    NOT_REPRODUCED = (
        "not_reproduced",
        "The candidate's tests have not been run yet.",
        "Run `arb reproduce`, or pass --reproduce to `arb propose`.",
    )
    DISK_LIMIT = "disk_limit", "One run of the tests wrote over 20 GB."
    PROCESS_LIMIT = "process_limit", "One run of the tests had over 1,024 processes at once."
    OUTPUT_LIMIT = (
        "output_limit",
        "One run of the tests printed over 32 MB.",
        "Make the `command` under `[tests]` quieter.",
    )
    PATCH_DOES_NOT_APPLY = (
        "patch_does_not_apply",
        "An imported row's patch does not fit its base commit.",
        "Check the row's `base_commit` and its patches.",
    )
    PATCH_MAKES_THE_BUG = (
        "patch_makes_the_bug",
        "An imported row's base commit already holds its patch, as in SWE-smith, where the patch puts the bug in.",
        "Give the commit before the patch as `base_commit`, or the reverse of the patch as `patch`.",
    )
    TIMEOUT = (
        "timeout",
        "One run of the tests took too long.",
        "Run `arb reproduce --retry` with a higher --timeout.",
    )
    WRONG_TASK = "wrong_task", "Running tests proves nothing about this task.", "Audit the sample instead."

    # Rules for every sample
    ALREADY_IN_VERSION = "already_in_version", "The benchmark has this sample already.", _OTHER_STAYS
    FIX_IN_QUERY = "fix_in_query", "The query holds the fix commit's id.", _REWORD
    GOLD_IN_QUERY = (
        "gold_in_query",
        "The query names a gold file.",
        f"{_REWORD} `arb reproduce --keep-named` keeps such a trace, tagged.",
    )
    GOLD_IS_DISTRACTOR = (
        "gold_is_distractor",
        "A gold file is listed as a distractor too.",
        "Remove it from one list.",
    )
    GOLD_NOT_IN_CORPUS = (
        "gold_not_in_corpus",
        "A gold file is not in the corpus at the base commit.",
        "Name files that exist before the change (`arb propose --gold`), or mine with a --profile that keeps them.",
    )
    MALFORMED = "malformed", "The row breaks the sample format.", "`arb validate --strict` lists each fault."
    MISSING_COMMIT = "missing_commit", "The repository lacks a commit that the row names.", _FETCH
    NEAR_DUPLICATE = "near_duplicate", "An earlier candidate asks nearly the same.", _OTHER_STAYS
    NO_GOLD = (
        "no_gold",
        "The row has no gold, and does not say that it should have none.",
        "Add gold, or set `no_gold`.",
    )
    NO_SUCH_FIELD = (
        "no_such_field",
        "--set names a field that the query lacks.",
        "Name one of the query's text fields.",
    )
    OVER_LIMIT = "over_limit", "Stronger candidates filled --limit.", "Raise --limit."
    PATCH_IN_QUERY = "patch_in_query", "The query holds a patch header.", _REWORD
    PRIVATE_TEXT = "private_text", "The query holds a home folder or something shaped like a secret.", _REWORD
    TOO_LITTLE_TEXT = (
        "too_little_text",
        "The query says too little to search with.",
        "Say what the change is for; `arb propose` takes --title and --body.",
    )

    # Auditors' verdicts
    AMBIGUOUS = (
        "ambiguous",
        "An auditor found that other files answer the query as well, or that it says too little.",
        _AUDIT_AGAIN,
    )
    DUPLICATE = "duplicate", "An auditor had seen the same question already.", _OTHER_STAYS
    LEAKED = "leaked", "An auditor found that the query gives the answer away.", _AUDIT_AGAIN
    NOISY = (
        "noisy",
        "An auditor found mostly boilerplate, or a change that mixes unrelated things.",
        _AUDIT_AGAIN,
    )
    WRONG_GOLD = (
        "wrong_gold",
        "An auditor found that the gold is wrong or incomplete, and gave no other.",
        "Correct the gold, and audit it again.",
    )
    NOT_ROOT_CAUSE = (
        "not_root_cause",
        "An auditor found that the fix works around a fault that lies elsewhere.",
    )
    TOO_EASY = "too_easy", "An auditor found that no search is needed to answer the query."

    # Freezing
    DISPUTED = "disputed", "Auditors disagree.", "Ask an adjudicator, with `arb audit push --disputed`."
    GOLD_NOT_ELIGIBLE = (
        "gold_not_eligible",
        "The recipe's protocol would take a gold file out of every ranking: it is given, or of another role.",
        _SET_ROLES,
    )
    NOT_PROVEN = (
        "not_proven",
        "The recipe requires a proof of this task's samples, and it has none.",
        "Run `arb reproduce` on it, or change `[proof]`.",
    )
    NOT_SELECTED = (
        "not_selected",
        "The recipe's caps left no room for it.",
        "Loosen `[targets]` or `[balance]`.",
    )
    REJECTED_BEFORE = (
        "rejected_before",
        "The audit of an earlier version rejected it, or it was retired there.",
        "Audit it again, and give the verdict to `arb freeze`.",
    )
    RETIRED = "retired", "It was named with --retire, or is too old by `[retire]`.", "Leave it out of those."
    TASK_UNCHANGED = (
        "task_unchanged",
        "The recipe keeps this task as it is in the parent.",
        "Change `[targets]`.",
    )
    UNAUDITED = "unaudited", "It has no accepting verdict yet.", "Audit it, or pass --allow-unaudited."

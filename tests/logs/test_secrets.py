import pytest

from curation.logs.cleaning import scrub
from curation.logs.secrets import Secret, find_secrets

RANDOM = "a8Fk2LmQ" + "9zXw7RtY" + "1bNc4VdE" + "6sHj3PuG" + "5oKi0TqB"
KEY_BEGIN = "-----BEGIN RSA " + "PRIVATE KEY-----"
KEY_END = "-----END RSA " + "PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("kind", "before", "secret", "after"),
    [
        ("github_token", "GITHUB_TOKEN=", "ghp" + "_" + RANDOM, ""),
        ("github_token", "use ", "github" + "_pat_" + RANDOM, "."),
        ("gitlab_token", "", "glpat" + "-" + RANDOM, ""),
        ("huggingface_token", "'", "hf" + "_" + RANDOM, "'"),
        ("aws_key", "id ", "AKIA" + RANDOM[:16].upper(), ""),
        ("slack_token", "", "xoxb" + "-1234-" + RANDOM, ""),
        ("anthropic_key", "", "sk-" + "ant-" + RANDOM, ""),
        ("openai_key", "", "sk-" + "proj-" + RANDOM, ""),
        ("google_key", "?k=", "AI" + "za" + RANDOM[:35], "&q=1"),
        ("npm_token", "", "npm" + "_" + RANDOM, ""),
        ("pypi_token", "", "pypi" + "-Ag" + RANDOM, ""),
        ("jwt", "", ".".join(["ey" + "J" + RANDOM] * 3), ""),
        ("private_key", "key:\n", f"{KEY_BEGIN}\n{RANDOM}\nAb==\n{KEY_END}", "\ndone"),
        ("private_key", "E   ", f"{KEY_BEGIN}\nE   {RANDOM}\nE   {RANDOM}", ""),
        ("url_password", "postgres://app:", "hunter" + "22", "@db.example.com/shop"),
        ("authorization", "Authorization: Basic ", "dXNlcjpw" + "YXNzd29yZA==", ""),
        ("assigned_secret", "DEPLOY_TOKEN=", RANDOM, " make"),
        ("assigned_secret", '{"apiKey": "', RANDOM, '"}'),
    ],
)
def test_each_shape_is_found_and_masked(kind, before, secret, after):
    assert find_secrets(before + secret + after) == [Secret(kind, secret)]
    assert scrub(before + secret + after) == f"{before}<secret>{after}"
    assert find_secrets(f"{before}<secret>{after}") == []


@pytest.mark.parametrize(
    "text",
    [
        "commit 59807616e1fa2540724bfbac14d7976d7e4a3860",
        "token = self.read_next_token_from_stream(source)",
        "TOKEN=${{ secrets.GITHUB_TOKEN }}",
        "password = DEFAULT_ADMIN_PASSWORD",
        "secret: base64EncodedClientCredentials",
        "Authorization: Bearer ${TOKEN}",
        "Authorization: Basic authentication is refused",
        "https://user:password@example.com and https://x:***@example.com",
        "ftp://foo:bar@ftp.example.org/ and http://user.name:pass.word@example.com",
        "http://localhost:8080/a@b",
        "hf_hub_download(repo) npm_config_registry sk-learn",
        f'if text.startswith("{KEY_BEGIN}"):',
    ],
)
def test_ordinary_text_holds_no_secret(text):
    assert find_secrets(text) == []

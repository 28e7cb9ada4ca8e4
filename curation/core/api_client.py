"""JSON over HTTP to model providers: OpenAI-compatible endpoints and Gemini."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

import httpx2

from curation.core.errors import ServiceError, UsageError
from curation.core.http import MAX_ATTEMPTS, TransientError, raise_if_transient, retrying
from curation.core.jsonl import Json

_QUOTED_ANSWER_CHARS = 200
# A reply that timed out may still be paid for, so it is not asked for many times.
_CHAT_ATTEMPTS = 3
# These come with the status of a rate limit.
_TOO_LARGE = re.compile(r"(?i)request too large")
_NEVER_PASSES = re.compile(rf"{_TOO_LARGE.pattern}|insufficient_quota|limit: 0\b")


class BadRequestError(ServiceError):
    """The provider refuses what was sent, and would take something else."""


@dataclass(frozen=True)
class _Provider:
    """A provider's default address, and how its key is sent."""

    url: str
    key_header: str
    key_prefix: str = ""


_PROVIDERS = {
    "OPENAI": _Provider("https://api.openai.com/v1", "Authorization", "Bearer "),
    "GEMINI": _Provider("https://generativelanguage.googleapis.com/v1beta", "x-goog-api-key"),
}


@dataclass(frozen=True)
class Endpoint:
    """Where one provider's API is, and the key for it."""

    # OPENAI or GEMINI.
    provider: str
    url: str
    key: str = field(repr=False)
    # In seconds.
    timeout: float = 120

    @classmethod
    def from_environment(cls, provider: str, timeout: float = 120) -> "Endpoint":
        """The endpoint that <PROVIDER>_BASE_URL and <PROVIDER>_API_KEY name. One's own server may need no key."""
        url = os.environ.get(f"{provider}_BASE_URL", "").strip()
        key = os.environ.get(f"{provider}_API_KEY", "").strip()
        if not (url or key) or not (key.isascii() and key.isprintable()):
            raise UsageError(f"set {provider}_API_KEY, or {provider}_BASE_URL for a server of your own")
        return cls(provider, (url or _PROVIDERS[provider].url).rstrip("/"), key, timeout)

    def post(self, path: str, body: Mapping[str, object], attempts: int = MAX_ATTEMPTS) -> Json:
        """The provider's answer. Passing failures are retried."""
        return retrying(lambda: self._post_once(path, body), self.url, attempts)

    def _post_once(self, path: str, body: Mapping[str, object]) -> Json:
        provider = _PROVIDERS[self.provider]
        headers = {provider.key_header: provider.key_prefix + self.key} if self.key else {}
        response = _client().post(f"{self.url}/{path}", json=body, headers=headers, timeout=self.timeout)
        if not (
            response.status_code == httpx2.codes.TOO_MANY_REQUESTS and _NEVER_PASSES.search(response.text)
        ):
            raise_if_transient(response)
        if not response.is_success:
            without_key = response.text.replace(self.key, "…") if self.key else response.text
            quoted = " ".join(without_key.split())[:_QUOTED_ANSWER_CHARS]
            is_too_large = _TOO_LARGE.search(response.text)
            kind = (
                BadRequestError
                if is_too_large or response.status_code == httpx2.codes.BAD_REQUEST
                else ServiceError
            )
            fix = ""
            if response.status_code == httpx2.codes.TOO_MANY_REQUESTS:
                cure = "Send less at once" if is_too_large else "Add credit"
                fix = f"Waiting will not help. {cure}, or raise the account's limit."
            raise kind(f"{self.url} answered {response.status_code}: {quoted}", fix=fix)
        try:
            return dict(response.json())
        except (ValueError, TypeError):
            raise TransientError("the answer is not a JSON object") from None


@dataclass(frozen=True)
class Chat:
    """A model behind an OpenAI-compatible endpoint."""

    endpoint: Endpoint
    model: str

    def ask(self, prompt: str, *, system: str = "") -> tuple[str, int | None]:
        """The reply, and the tokens used where the endpoint says."""
        rules = [{"role": "system", "content": system}] if system else []
        body = {"model": self.model, "messages": [*rules, {"role": "user", "content": prompt}]}
        answer = self.endpoint.post("chat/completions", body, attempts=_CHAT_ATTEMPTS)
        try:
            reply = answer["choices"][0]["message"]["content"] or ""
        except (KeyError, IndexError, TypeError) as error:
            raise ServiceError(f"{self.endpoint.url} sent no chat completion") from error
        usage = answer.get("usage") or {}
        return str(reply), usage.get("total_tokens")


@cache
def _client() -> httpx2.Client:
    return httpx2.Client()

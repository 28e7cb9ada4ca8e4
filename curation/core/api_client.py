"""JSON over HTTP to model providers: OpenAI-compatible endpoints and Gemini."""

import os
from dataclasses import dataclass, field
from functools import cache

import httpx2

from curation.core.errors import ServiceError, UsageError
from curation.core.http import MAX_ATTEMPTS, TransientError, raise_if_transient, retrying
from curation.core.jsonl import Json

# Each provider's default address, and how its key is sent.
_PROVIDERS = {
    "OPENAI": ("https://api.openai.com/v1", "Authorization", "Bearer {}"),
    "GEMINI": ("https://generativelanguage.googleapis.com/v1beta", "x-goog-api-key", "{}"),
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    url: str
    key: str = field(repr=False)
    timeout: float = 120

    @classmethod
    def from_environment(cls, provider: str, timeout: float = 120) -> "Endpoint":
        """By <PROVIDER>_BASE_URL and <PROVIDER>_API_KEY. A server of one's own may need no key."""
        url, key = (os.environ.get(f"{provider}_{name}", "").strip() for name in ("BASE_URL", "API_KEY"))
        if not (url or key) or not (key.isascii() and key.isprintable()):
            raise UsageError(f"set {provider}_API_KEY, or {provider}_BASE_URL for a server of your own")
        return cls(provider, (url or _PROVIDERS[provider][0]).rstrip("/"), key, timeout)

    def post(self, path: str, body: Json, attempts: int = MAX_ATTEMPTS) -> Json:
        _, header, shape = _PROVIDERS[self.provider]

        def attempt() -> Json:
            headers = {header: shape.format(self.key)} if self.key else {}
            response = _client().post(f"{self.url}/{path}", json=body, headers=headers, timeout=self.timeout)
            raise_if_transient(response)
            if not response.is_success:
                said = " ".join(
                    (response.text.replace(self.key, "…") if self.key else response.text).split()
                )[:200]
                raise ServiceError(f"{self.url} answered {response.status_code}: {said}")
            try:
                return dict(response.json())
            except (ValueError, TypeError):
                raise TransientError("the answer is not a JSON object") from None

        return retrying(attempt, self.url, attempts)


@dataclass(frozen=True)
class Chat:
    endpoint: Endpoint
    model: str

    def ask(self, prompt: str) -> tuple[str, int | None]:
        """The reply, and the tokens used where the endpoint says."""
        body = {"model": self.model, "messages": [{"role": "user", "content": prompt}]}
        # A reply that timed out may still be paid for, so it is not asked for many times.
        answer = self.endpoint.post("chat/completions", body, attempts=3)
        try:
            return str(answer["choices"][0]["message"]["content"] or ""), (answer.get("usage") or {}).get(
                "total_tokens"
            )
        except (KeyError, IndexError, TypeError) as error:
            raise ServiceError(f"{self.endpoint.url} sent no chat completion") from error


@cache
def _client() -> httpx2.Client:
    return httpx2.Client()

# arb with its sandbox, for machines on which bubblewrap does not start. `container/arb` builds and runs it.
FROM debian:bookworm-slim

# Other toolchains are downloaded into the cache as proofs need them.
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends \
        bubblewrap build-essential ca-certificates git openssh-client python3 python3-dev python3-venv ripgrep \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY annotation /source/annotation
COPY schemas /source/schemas
COPY curation /source/curation
RUN python3 -m venv /opt/arb \
    && /opt/arb/bin/pip install --quiet --no-cache-dir --constraint /source/constraints.txt '/source[mcp]' \
    && ln -s /opt/arb/bin/arb /usr/local/bin/arb

# So that a private repository of github.com can be cloned.
RUN git config --system credential.https://github.com.helper \
    '!f() { test "$1" = get && test -n "$GITHUB_TOKEN" && echo username=x && echo "password=$GITHUB_TOKEN"; }; f'

# Any user may have the cache, since the container runs as whoever owns the workspace.
RUN useradd --uid 1000 --home-dir /cache arb && install -d -m 1777 /cache
USER arb
ENV HOME=/cache USER=arb ARB_CACHE=/cache/arb
VOLUME /cache
ENTRYPOINT ["arb"]

# `cargo xtask docker` builds this, with the static release binary beside it.
FROM debian:stable-slim

# A mounted repository belongs to another user than the container's.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system --add safe.directory /repo

COPY wreck-it /usr/local/bin/
WORKDIR /repo
ENTRYPOINT ["wreck-it"]

# The service and its workers. Build it from the repository's root: docker build -f deploy/Dockerfile .
# bubblewrap starts in it only with the `security_opt` of compose.yaml.
FROM debian:trixie-slim AS base
# Sandboxes use this image's /usr, so it needs the toolchains of your repositories, such as PACKAGES="golang-go cargo".
ARG PACKAGES=""
COPY deploy/packages.txt /opt/packages.txt
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive xargs --arg-file /opt/packages.txt apt-get install -y --no-install-recommends $PACKAGES \
 && rm -rf /var/lib/apt/lists/*
RUN /usr/bin/python3 -m venv /opt/uv \
 && /opt/uv/bin/pip install --no-cache-dir uv \
 && ln -s /opt/uv/bin/uv /opt/uv/bin/uvx /usr/local/bin/

FROM base AS build
ARG EXTRAS=""
COPY . /opt/source
RUN /opt/source/deploy/bin/build /opt/release.tar.gz $EXTRAS \
 && mkdir /opt/pullwright \
 && tar -xzf /opt/release.tar.gz -C /opt/pullwright \
 && /opt/pullwright/deploy/bin/install

FROM base
COPY --from=build /opt/pullwright/venv /opt/pullwright/venv
# The venv stays off PATH, or sandboxes would take its Python for theirs.
RUN ln -s /opt/pullwright/venv/bin/pullwright /usr/local/bin/
RUN groupadd --gid 700 pullwright \
 && useradd --system --uid 700 --gid 700 --create-home --home-dir /var/lib/pullwright pullwright
USER 700:700
ENV PULLWRIGHT_HOME=/var/lib/pullwright LANG=C.UTF-8
VOLUME /var/lib/pullwright
EXPOSE 8000
HEALTHCHECK --start-period=90s CMD ["curl", "--silent", "--fail", "--noproxy", "*", "http://127.0.0.1:8000/ready"]
ENTRYPOINT ["pullwright"]
CMD ["serve", "--host", "0.0.0.0"]

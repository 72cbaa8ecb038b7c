# The default image of a Pullwright sandbox. Any other needs bash, git and python3 (3.8 or later).
FROM node:24-trixie-slim

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      build-essential ca-certificates chromium curl fonts-liberation gh git git-lfs jq procps \
      python-is-python3 python3-dev python3-pip python3-venv ripgrep unzip xz-utils \
 && rm -rf /var/lib/apt/lists/*

RUN python3 -m venv /opt/uv \
 && /opt/uv/bin/pip install --no-cache-dir uv \
 && ln -s /opt/uv/bin/uv /opt/uv/bin/uvx /usr/local/bin/

# agent-browser's install script would download a browser of its own.
RUN npm install --global --ignore-scripts agent-browser \
 && chmod +x "$(npm root --global)"/agent-browser/bin/* \
 && npm install --global @anthropic-ai/claude-code \
 && npm cache clean --force

# Docker runs commands as user 1000, which the base image calls `node`.
RUN usermod --login agent --home /home/agent --move-home node

# node-gyp would otherwise download the headers that are already here.
ENV AGENT_BROWSER_EXECUTABLE_PATH=/usr/bin/chromium DISABLE_AUTOUPDATER=1 npm_config_nodedir=/usr/local

# A service that only receives, workers that run sandboxes, and Postgres. Settings are in .env beside this file.
name: pullwright

x-pullwright: &pullwright
  image: pullwright:${PULLWRIGHT_TAG:-local}
  pull_policy: never
  env_file: .env
  environment:
    PULLWRIGHT_HOME: /var/lib/pullwright
    PULLWRIGHT_DATABASE_URL: postgresql://pullwright:${POSTGRES_PASSWORD:?Set it in deploy/.env, in letters and digits}@postgres/${POSTGRES_DB:-pullwright}
    TOKEN_ENCRYPTION_KEY: ${TOKEN_ENCRYPTION_KEY:?Set it in deploy/.env, as deploy/README.md shows}
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  init: true
  stop_grace_period: 60s
  read_only: true
  cap_drop: [ALL]
  logging:
    driver: local

services:
  service:
    <<: *pullwright
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        PACKAGES: ${IMAGE_PACKAGES:-}
        EXTRAS: ${IMAGE_EXTRAS:-}
    command: [serve, --no-worker, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    security_opt: ["no-new-privileges:true"]
    volumes: ["service:/var/lib/pullwright", /tmp]

  worker:
    <<: *pullwright
    command: [worker, --host, 0.0.0.0, --port, "8000"]
    deploy:
      replicas: ${WORKERS:-2}
    # What bubblewrap needs. It needs no capability, no root and no --privileged.
    security_opt:
      - no-new-privileges:true
      - seccomp=./seccomp.json # Docker's own profile refuses new namespaces and mounts.
      - apparmor=unconfined # Docker's own profile refuses every mount.
      - systempaths=unconfined # The kernel mounts no new /proc while parts of the old one are masked.
    # Without names, so that each replica has its own.
    volumes: [/var/lib/pullwright, /tmp]

  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=300] # A process uses up to 16.
    environment:
      POSTGRES_USER: pullwright
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      # Over TCP, which the image's temporary server does not listen on while it sets up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pullwright]
      interval: 5s
      start_period: 60s
    restart: unless-stopped
    logging:
      driver: local
    volumes: ["postgres:/var/lib/postgresql/data"]

volumes:
  service:
  postgres:

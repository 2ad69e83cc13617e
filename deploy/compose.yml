# Needs app.env and app.pem from `alma setup` in this folder, and POSTGRES_PASSWORD in .env.
name: alma

x-alma: &alma
  image: alma
  restart: unless-stopped
  env_file: app.env
  environment:
    ALMA_PRIVATE_KEY_FILE: /run/secrets/key
    DATABASE_URL: postgres://alma:${POSTGRES_PASSWORD:?put it in .env}@database/alma
  secrets: [key]
  depends_on:
    database: { condition: service_healthy }
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  stop_grace_period: 60s

services:
  # Runs no repository's code, so it keeps Docker's own confinement.
  receiver:
    <<: *alma
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [serve, --workers, "0"]
    ports: ["127.0.0.1:3000:3000"]
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:3000/readyz"]

  worker:
    <<: *alma
    command: [worker]
    pull_policy: never
    # All that bubblewrap needs. It needs no capability, no root and no privileged mode.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined # to make user namespaces
      - apparmor=unconfined # to mount inside them
      - systempaths=unconfined # to mount a fresh /proc
    volumes: ["work:/var/lib/alma"]
    mem_limit: 6g
    pids_limit: 4096

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: alma
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, alma]
      interval: 5s

secrets:
  key: { file: app.pem }

volumes:
  database:
  work:

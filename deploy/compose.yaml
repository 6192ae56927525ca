# A team's server on one host. Copy example.env to .env, fill it in, and put a TLS proxy in front of port 8501.
name: footnote

x-footnote: &footnote
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file: .env
  environment:
    FOOTNOTE_DATABASE_URL: postgresql://footnote:${POSTGRES_PASSWORD:?Set it in .env}@postgres/footnote
    FOOTNOTE_BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379/0
    FOOTNOTE_FILES_URL: ${FOOTNOTE_FILES_URL:?Set it in .env}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  app:
    <<: *footnote
    ports: ["127.0.0.1:8501:8501"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8501/health')"]
      start_period: 1m

  worker:
    <<: *footnote
    command: [worker]
    stop_grace_period: 5m # It finishes the runs in hand.
    deploy:
      replicas: 2

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: footnote
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["conversations:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, footnote]
      interval: 5s
      retries: 12
    restart: unless-stopped

  redis:
    image: redis:7
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"] # A lost job is sent again from Postgres.
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep PONG]
      interval: 5s
    restart: unless-stopped

volumes:
  conversations:

# PostgreSQL, the Prefect server and a nodelore worker. docs/operating.md says how to start them.
x-nodelore: &nodelore
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:15-bookworm
    user: postgres
    restart: unless-stopped
    command: [postgres, -c, "listen_addresses=0.0.0.0"]
    environment:
      POSTGRES_USER: prefect
      POSTGRES_DB: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
      PGPORT: "5432"
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 5s
      timeout: 5s
      retries: 24

  server:
    <<: *nodelore
    command: [prefect, server, start]
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      PREFECT_SERVER_API_HOST: 0.0.0.0
      PREFECT_SERVER_API_PORT: "4200"
      PREFECT_SERVER_API_AUTH_STRING: nodelore:${NODELORE_PASSWORD:?Set NODELORE_PASSWORD in .env}
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: http://127.0.0.1:${NODELORE_PORT:-4200},http://localhost:${NODELORE_PORT:-4200}
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_PORT: "5432"
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
      PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL: "1"
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /state/ui
      DO_NOT_TRACK: "1"
    ports:
      - 127.0.0.1:${NODELORE_PORT:-4200}:4200
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:4200/api/ready')"]
      interval: 10s
      timeout: 10s
      retries: 6
      start_period: 3m

  worker:
    <<: *nodelore
    command: [nodelore, serve, /jobs]
    stop_grace_period: 30s
    depends_on:
      server: {condition: service_healthy}
    environment:
      NODELORE_HOME: /state/nodelore
      PREFECT_API_URL: http://server:4200/api
      PREFECT_API_AUTH_STRING: nodelore:${NODELORE_PASSWORD:?Set NODELORE_PASSWORD in .env}
      NODELORE_LLM_KEY: ${NODELORE_LLM_KEY:-}
    volumes:
      - state:/state
      - ${NODELORE_JOBS:-./jobs}:/jobs
    healthcheck:
      test: [CMD, nodelore, serve, --check]
      interval: 30s
      timeout: 30s
      retries: 3
      start_period: 2m

volumes:
  database:
  state:

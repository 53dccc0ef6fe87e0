# A server and two workers on PostgreSQL and SeaweedFS:
#   DATABASE_PASSWORD=… S3_SECRET=… docker compose --file backend/deploy/compose.yaml up
name: wolfcheck

x-wolfcheck: &wolfcheck
  build: { context: ../.., dockerfile: backend/deploy/cpu.Dockerfile }
  restart: unless-stopped
  volumes: [cache:/cache]
  environment:
    WOLFCHECK_DATABASE_URL: postgres://wolfcheck@database/wolfcheck
    PGPASSWORD: ${DATABASE_PASSWORD:?}
    WOLFCHECK_FILES_URL: s3://wolfcheck
    AWS_ENDPOINT: http://files:8333
    AWS_ALLOW_HTTP: "true"
    AWS_ACCESS_KEY_ID: wolfcheck
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?}
  depends_on:
    database: { condition: service_healthy }
    files: { condition: service_healthy }

services:
  serve:
    <<: *wolfcheck
    command: [serve, --no-worker]
    ports: ["127.0.0.1:8080:8080"]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/readyz"]
      start_period: 10m

  worker:
    <<: *wolfcheck
    command: [worker]
    deploy: { replicas: 2 }

  database:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: wolfcheck
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?}
    volumes: [database:/var/lib/postgresql]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=wolfcheck]
      interval: 5s

  files:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -s3, -master.telemetry=false]
    environment:
      AWS_ACCESS_KEY_ID: wolfcheck
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?}
    volumes: [files:/data]
    healthcheck:
      # Making the bucket's folder also shows that the store is up.
      test: [CMD-SHELL, "echo 'fs.mkdir /buckets/wolfcheck' | weed shell && wget -qO- http://127.0.0.1:8333/healthz"]
      interval: 10s
      retries: 12

volumes:
  cache:
  database:
  files:

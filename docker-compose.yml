# docker compose up --scale worker=4
name: moodwire

x-moodwire: &moodwire
  build: .
  init: true
  environment:
    MOODWIRE_REDIS: redis://redis:6379
    MOODWIRE_PIPELINE: sample
  depends_on:
    redis:
      condition: service_healthy

services:
  redis:
    image: redis:8-alpine
    command: [redis-server, --appendonly, "yes", --save, "", --maxmemory, 1gb, --maxmemory-policy, noeviction]
    init: true
    restart: unless-stopped
    ports: ["127.0.0.1:6379:6379"]
    volumes: [redis:/data]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      retries: 60

  producer:
    <<: *moodwire
    command: [push, sample]

  worker:
    <<: *moodwire
    command: [worker]
    restart: unless-stopped

volumes:
  redis:

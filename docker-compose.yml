# docker compose up                                   the demo; the dashboard's link is in the log
# docker compose up --detach --scale worker=8         at any time, up or down
# TRACK=coffee docker compose --profile bluesky up    a live feed, without the demo
# docker compose run --rm trainer /data/labelled.csv  trains on ./data/labelled.csv, and publishes
# docker compose --profile postgres --profile ... up  also keeps the results in PostgreSQL; set POSTGRES_PASSWORD
# docker compose --profile "*" down                   stops everything; a plain `down` knows only the default profile
name: moodwire

# Every account on a Linux host can reach a container's ports, published or not. So these services use Redis's socket.
x-socket: &socket socket:/run/redis

x-environment: &environment
  MOODWIRE_REDIS: unix:///run/redis/socket?password=${REDIS_PASSWORD:-}
  OPENBLAS_NUM_THREADS: "1"

x-moodwire: &moodwire
  build: .
  init: true
  restart: unless-stopped
  environment: *environment
  volumes: [*socket]
  depends_on:
    redis: {condition: service_healthy}

x-feed: &feed
  <<: *moodwire
  volumes: [*socket, "unsent:/home/moodwire/.local/share/moodwire"]  # what Redis had not taken when a feed stopped
  depends_on:
    redis: {condition: service_healthy}
    worker: {condition: service_started}
    dashboard: {condition: service_started}

services:
  redis:
    image: redis:8-alpine
    command: [redis-server, /etc/redis.conf]
    configs: [{source: redis, target: /etc/redis.conf}]
    init: true
    restart: unless-stopped
    volumes: [*socket, "redis:/data"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:-}
    healthcheck:
      test: [CMD, redis-cli, -e, -s, /run/redis/socket, ping]
      interval: 2s
      retries: 60

  # Made-up posts, in a pipeline of their own. The empty profile is the one in force when no other is chosen.
  producer:
    <<: *moodwire
    profiles: ["", sample]
    command: [push, sample, --demo]

  worker:
    <<: *moodwire
    command: [worker, --also, sample]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, moodwire, health, --worker]
      interval: 30s
      start_period: 30s

  dashboard:
    <<: *moodwire
    command: [dashboard, --host, 0.0.0.0, --port, "${DASHBOARD_PORT:-8377}", --also, sample]
    ports: ["127.0.0.1:${DASHBOARD_PORT:-8377}:${DASHBOARD_PORT:-8377}"]
    environment:
      <<: *environment
      MOODWIRE_TOKEN: ${MOODWIRE_TOKEN:-}
      MOODWIRE_WEBHOOK: ${MOODWIRE_WEBHOOK:-}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:${DASHBOARD_PORT:-8377}/healthz')"]
      interval: 10s
      start_period: 20s

  trainer:
    <<: *moodwire
    profiles: [trainer]
    restart: "no"
    entrypoint: [moodwire, train, --publish]
    command: [--stream]
    volumes: [*socket, "${DATA_DIR:-./data}:/data:ro"]

  bluesky:
    <<: *feed
    profiles: [bluesky]
    command: [push, bluesky]
    environment:
      <<: *environment
      MOODWIRE_TRACK: ${TRACK:-}

  mastodon:
    <<: *feed
    profiles: [mastodon]
    command: [push, mastodon]
    environment:
      <<: *environment
      MOODWIRE_TRACK: ${TRACK:-}
      MOODWIRE_URL: ${MASTODON_URL:-}
      MOODWIRE_MASTODON_TOKEN: ${MOODWIRE_MASTODON_TOKEN:-}

  x:
    <<: *feed
    profiles: [x]
    command: [push, x]
    environment:
      <<: *environment
      MOODWIRE_TRACK: ${TRACK:-}
      MOODWIRE_LIMIT: ${X_LIMIT:-}
      MOODWIRE_X_TOKEN: ${MOODWIRE_X_TOKEN:-}

  postgres:
    image: postgres:17-alpine
    profiles: [postgres]
    init: true
    restart: unless-stopped
    environment:
      POSTGRES_USER: moodwire
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:-}  # without one, PostgreSQL says so and does not start
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, moodwire]
      interval: 2s
      retries: 60

  sink:
    <<: *moodwire
    profiles: [postgres]
    command: [sink, "postgresql://moodwire@postgres:5432/moodwire", --pipeline, "${SINK_PIPELINE:-main}"]
    environment:
      <<: *environment
      PGPASSWORD: *password
    depends_on:
      redis: {condition: service_healthy}
      postgres: {condition: service_healthy}

configs:
  redis:
    # In protected mode, Redis refuses other hosts until it has a password.
    content: |
      unixsocket /run/redis/socket
      unixsocketperm 666
      protected-mode yes
      requirepass "${REDIS_PASSWORD:-}"
      appendonly yes
      save ""
      maxmemory 1gb
      maxmemory-policy noeviction

volumes:
  postgres:
  redis:
  socket:
    driver_opts: {type: tmpfs, device: tmpfs, o: "size=1m,mode=1777"}
  unsent:

# tracio with a Redis and a ClickHouse of its own. In this folder of a clone:
#   printf 'TRACIO_SECRET=%s\nSTORE_PASSWORD=%s\n' $(openssl rand -hex 32) $(openssl rand -hex 16) > .env
#   docker compose up --detach --wait
#   docker compose exec tracio tracio site add shop --origin http://localhost:3000
name: tracio

services:
  tracio:
    build: { context: .., target: slim }
    environment:
      TRACIO_SECRET: ${TRACIO_SECRET:?see the top of compose.yaml}
      TRACIO_REDIS: a=redis://:${STORE_PASSWORD:?see the top of compose.yaml}@redis:6379
      TRACIO_CLICKHOUSE: clickhouse://tracio:${STORE_PASSWORD}@clickhouse:9000/tracio
      TRACIO_DEMO_SITE: "false"
    # For a proxy on this machine. Name its address, as the container sees it, in TRACIO_TRUSTED_PROXY.
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8081:8081"]
    volumes: ["tracio:/data"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 45s
    restart: unless-stopped
    depends_on:
      redis: { condition: service_healthy }
      clickhouse: { condition: service_healthy }

  redis:
    image: redis:7.2
    # At 80% of maxmemory, tracio refuses new visitors and still serves the known ones.
    command: [redis-server, --appendonly, "yes", --maxmemory, "${REDIS_MAXMEMORY:-2gb}",
      --maxmemory-policy, noeviction, --requirepass, "${STORE_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${STORE_PASSWORD}
    volumes: ["redis:/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      retries: 60

  clickhouse:
    image: clickhouse/clickhouse-server:25.8
    environment:
      CLICKHOUSE_USER: tracio
      CLICKHOUSE_PASSWORD: ${STORE_PASSWORD}
    volumes: ["clickhouse:/var/lib/clickhouse"]
    ulimits:
      nofile: 262144
    restart: unless-stopped
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8123/ping"]
      interval: 5s
      retries: 60

volumes:
  tracio:
  redis:
  clickhouse:

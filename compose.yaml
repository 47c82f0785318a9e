# NATS, one coordinator and any number of agents. docs/guides/install.md lists the settings, which go in .env.
#
#   echo "CHILPAN_TOKEN=$(openssl rand -hex 32)" >> .env
#   docker compose up --detach --build --wait --scale agent=3
name: chilpan

x-chilpan: &chilpan
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    nats: {condition: service_healthy}
  environment:
    CHILPAN_TOKEN: ${CHILPAN_TOKEN:?put a random one in .env}
    NATS_URL: nats://${CHILPAN_TOKEN:?put a random one in .env}@nats:4222

# What loads a team gets the model's key and your files. The coordinator needs neither.
x-team: &team
  <<: *chilpan
  env_file: .env
  volumes:
    - type: bind
      source: ${CHILPAN_FILES:-./docs}
      target: /files
      read_only: true

services:
  nats:
    image: nats:2-alpine
    command: [nats-server, --config, /etc/nats/chilpan.conf]
    configs:
      - {source: nats, target: /etc/nats/chilpan.conf}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 5s
    user: nobody
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  coordinator:
    <<: *chilpan
    command: [coordinator, serve, --http, "0.0.0.0:7420"]
    ports: ["127.0.0.1:7420:7420"] # Not encrypted, so only for this machine.
    volumes: ["board:/var/lib/chilpan"]
    healthcheck:
      test: [CMD, coordinator, boards]
      interval: 10s
    restart: unless-stopped

  agent:
    <<: *team
    command: [agent, --team, "${CHILPAN_TEAM:-quotes}", --drain, 25s]
    stop_grace_period: 30s # Above --drain, or tasks are killed before they are handed back.
    restart: unless-stopped

  # Any other command, as in: docker compose run --rm cli runs
  cli:
    <<: *team
    entrypoint: [coordinator]
    command: [--help]
    profiles: [cli]

configs:
  nats:
    content: |
      http: 127.0.0.1:8222
      authorization { token: "${CHILPAN_TOKEN:?put a random one in .env}" }

volumes:
  board:

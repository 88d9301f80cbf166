# R4 on a single host. Put R4_TOKEN=<a long secret> in a file called .env beside this one, and run
#   docker compose up -d                     reader, API and scheduler at http://127.0.0.1:3010
#   docker compose --profile collab up -d    also Redis, kept filled with "viewed also viewed" lists
# Any other variable in .env reaches R4 too, such as R4_SECRET_KEY and those for signing in (docs/access.md).
name: r4

x-r4: &r4
  init: true
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  volumes: ["data:/data"]
  env_file: [{path: .env, required: false}]
  # None is published, so none is looked for.
  pull_policy: build

services:
  r4:
    <<: *r4
    image: localhost/r4/all
    build: {context: ., target: all}
    environment:
      R4_TOKEN: ${R4_TOKEN:?put R4_TOKEN=<a long secret> in .env; you sign in with it}
    ports: ["127.0.0.1:3010:3010"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:3010/healthz')"]
      start_period: 60s

  redis:
    profiles: [collab]
    image: docker.io/library/redis:8-alpine
    restart: unless-stopped
    user: redis
    volumes: ["redis:/data"]
    ports: ["127.0.0.1:6379:6379"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  collab:
    <<: *r4
    profiles: [collab]
    image: localhost/r4/collab
    build: {context: ., target: collab}
    command: [sh, -c, "while true; do r4 collab update; sleep 600; done"]
    environment:
      KNOWLEDGE_BASE_API_URL: http://r4:3010
      R4_TOKEN: ${R4_TOKEN}
      R4_COLLAB_REDIS_URL: redis://redis:6379/0
    depends_on:
      r4: {condition: service_healthy}
      redis: {condition: service_healthy}

volumes:
  data:
  redis:

# docker compose up --scale worker=3

x-twinserve: &twinserve
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  environment:
    TWINSERVE_DATABASE_URL: postgresql://twinserve@postgres/twinserve
    # Apart from the URL, where characters such as @ and % would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:-twinserve}
  depends_on:
    postgres:
      condition: service_healthy

services:
  api:
    <<: *twinserve
    command: [serve, --host, 0.0.0.0, --job-slots, "0"]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as http; http.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *twinserve
    command: [worker, --job-slots, "1"]

  # Publishes no port, so only the services above can reach it.
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: twinserve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-twinserve}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, twinserve]
      interval: 2s
      retries: 30

volumes:
  database:

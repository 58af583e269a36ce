# docker compose -f monitoring/compose.yaml up
#
# Both services share the host's network, since lossybench serves its metrics
# on loopback. Both listen on loopback too.
name: lossybench

services:
  prometheus:
    image: prom/prometheus:v3.5.0
    network_mode: host
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    network_mode: host
    environment:
      LOSSYBENCH_PROMETHEUS_URL: http://127.0.0.1:9090
      LOSSYBENCH_DASHBOARDS: /etc/grafana/dashboards
    volumes:
      - ./grafana:/etc/grafana:ro

volumes:
  prometheus:

#!/usr/bin/env bash
# Runs Prometheus, and Grafana where it is installed, on loopback until Ctrl-C.
#
#   METRICS_ADDR     what to scrape         127.0.0.1:9464
#   PROMETHEUS_PORT                         9090
#   GRAFANA_PORT                            3000
#   GRAFANA_HOME     Grafana's own files    /usr/share/grafana, or Homebrew's
#   MONITOR_DIR      data and logs          ~/.local/state/lossybench/monitor
set -euo pipefail

config=$(cd "$(dirname "$0")/../monitoring" && pwd)
target=${METRICS_ADDR:-127.0.0.1:9464}
prometheus=127.0.0.1:${PROMETHEUS_PORT:-9090}
grafana_port=${GRAFANA_PORT:-3000}
dir=${MONITOR_DIR:-${XDG_STATE_HOME:-$HOME/.local/state}/lossybench/monitor}

fail() {
	echo "monitor: $*" >&2
	exit 1
}

command -v prometheus >/dev/null ||
	fail "prometheus is not on PATH: install it (apt install prometheus, brew install prometheus), or use monitoring/compose.yaml"
[[ $target =~ ^[][A-Za-z0-9.:-]+:[0-9]+$ ]] || fail "METRICS_ADDR is '$target': write it like 127.0.0.1:9464"

mkdir -p "$dir"
dir=$(cd "$dir" && pwd)
sed "s/127\.0\.0\.1:9464/$target/" "$config/prometheus/prometheus.yml" >"$dir/prometheus.yml"
cp "$config/prometheus/alerts.yml" "$dir/"

names=() pids=()
start() {
	"$@" >"$dir/$1.log" 2>&1 &
	names+=("$1") pids+=($!)
}
trap 'kill "${pids[@]}" 2>/dev/null || true; wait' EXIT
trap 'exit 0' INT TERM HUP

start prometheus --config.file="$dir/prometheus.yml" --storage.tsdb.path="$dir/prometheus" --web.listen-address="$prometheus"
echo "Prometheus: http://$prometheus"

if command -v grafana >/dev/null; then
	home=${GRAFANA_HOME:-${HOMEBREW_PREFIX:+$HOMEBREW_PREFIX/opt/grafana/share/grafana}}
	export GF_SERVER_HTTP_PORT=$grafana_port GF_PATHS_PROVISIONING=$config/grafana/provisioning
	export GF_PATHS_DATA=$dir/grafana GF_PATHS_LOGS=$dir/grafana GF_PATHS_PLUGINS=$dir/grafana/plugins
	export LOSSYBENCH_PROMETHEUS_URL=http://$prometheus LOSSYBENCH_DASHBOARDS=$config/grafana/dashboards
	start grafana server --homepath "${home:-/usr/share/grafana}" --config "$config/grafana/grafana.ini"
	echo "Grafana:    http://127.0.0.1:$grafana_port/d/lossybench-live"
else
	echo "Grafana is not on PATH, so there are no dashboards."
fi
echo "Now start:  lossybench run --metrics-addr $target ...   or   lossybench serve --metrics-addr $target DIR"

# The bash of macOS has no wait -n.
while sleep 0.5; do
	for i in "${!pids[@]}"; do
		if ! kill -0 "${pids[i]}" 2>/dev/null; then
			tail -n 5 "$dir/${names[i]}.log" >&2
			fail "${names[i]} stopped: see $dir/${names[i]}.log"
		fi
	done
done

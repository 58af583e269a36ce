package metrics

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// DefaultAddress is where the Prometheus configuration in monitoring/ looks.
const DefaultAddress = "127.0.0.1:9464"

// A Server answers scrapes until it is closed.
type Server struct {
	http    http.Server
	address net.Addr
	stopped chan struct{}
}

// Serve listens on HOST:PORT and serves /metrics in the background. Without a
// host, as in "9464" or ":9464", it listens on loopback only.
func (e *Exporter) Serve(address string) (*Server, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "", address
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("%q is not an address for metrics: write it like %s", address, DefaultAddress)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w", err)
	}
	mux := http.NewServeMux()
	// Compressing would take a core from the nodes to save loopback a few bytes.
	mux.Handle("GET /metrics", promhttp.HandlerFor(e.registry(true), promhttp.HandlerOpts{DisableCompression: true}))
	mux.Handle("GET /{$}", http.RedirectHandler("/metrics", http.StatusFound))
	s := &Server{
		http:    http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second},
		address: listener.Addr(),
		stopped: make(chan struct{}),
	}
	go func() {
		defer close(s.stopped)
		_ = s.http.Serve(listener) // It retries what can be retried, and ends with Close.
	}()
	return s, nil
}

// URL is the address to scrape, with the port that was really taken.
func (s *Server) URL() string { return "http://" + s.address.String() + "/metrics" }

// Close stops listening and ends any scrape in progress.
func (s *Server) Close() error {
	err := s.http.Close()
	<-s.stopped
	return err
}

// WriteFile replaces the file at path with the metrics in Prometheus's text
// format. It counts recorded trials only.
func (e *Exporter) WriteFile(path string) error {
	return prometheus.WriteToTextfile(path, e.registry(false))
}

func (e *Exporter) registry(live bool) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{e, live})
	return registry
}

package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestCommittedDashboardsAreCurrent(t *testing.T) {
	files, err := render()
	if err != nil {
		t.Fatal(err)
	}
	committed, err := filepath.Glob("../grafana/dashboards/*.json")
	if err != nil || len(committed) != len(files) {
		t.Fatalf("%d dashboards are generated, but these are committed: %v (%v)", len(files), committed, err)
	}
	for _, path := range committed {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(content, files[filepath.Base(path)]) {
			t.Errorf("%s is out of date: run make dashboards", path)
		}
	}
}

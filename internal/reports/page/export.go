package page

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// savePlots writes every plot that a run supports into dir, which it makes if
// need be, each as SVG, as PDF and as a CSV of its points. Files are named after the figure and the
// panel, as in median-latency-against-loss_ring-nodes-15.pdf.
func savePlots(dir string, run *reports.Run, o Options) error {
	chosen, err := summary.Select(o.Metric, summary.Declared(run))
	if err != nil {
		return err
	}
	all := figures(summary.Of(run), chosen)
	if len(all) == 0 {
		return errors.New("there is nothing to plot: no trial of this run ended ok")
	}
	if err := o.checkPrint(all); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	taken := fileNames{}
	for _, f := range all {
		for _, p := range f.panels {
			name := taken.next(f.title, p.label)
			drawing := o.forPrint(p)
			var pdf bytes.Buffer
			if err := drawing.WritePDF(&pdf); err != nil {
				return fmt.Errorf("drawing %s: %w", name, err)
			}
			files := map[string][]byte{".svg": []byte(drawing.SVG()), ".pdf": pdf.Bytes()}
			if drawing.Network == nil {
				files[".csv"] = pointsCSV(drawing)
			}
			for extension, content := range files {
				if err := os.WriteFile(filepath.Join(dir, name+extension), content, 0o666); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// saveChromeTraces writes each of a run's traces into dir, which it makes if need
// be, as JSON for ui.perfetto.dev. Files are named as in ring-quic_trial-0.json.
func saveChromeTraces(dir string, run *reports.Run, traces []reports.Trace) error {
	if len(traces) == 0 {
		return errors.New("there is no trace to export: run with --trace")
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	s, taken := summary.Of(run), fileNames{}
	for _, t := range traces {
		cell, trial := cellName(s, t.Cell), fmt.Sprint("trial ", t.Number)
		content, err := chromeTrace(cell+", "+trial, t)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, taken.next(cell, trial)+".json"), content, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// fileNames numbers the names that would be the same.
type fileNames map[string]int

func (taken fileNames) next(first, second string) string {
	name := strings.Trim(slug(first)+"_"+slug(second), "_")
	if taken[name]++; taken[name] > 1 {
		return fmt.Sprintf("%s_%d", name, taken[name])
	}
	return name
}

// slug keeps what is safe in a file name, a link and \includegraphics, which
// may take a dot for the start of the extension. 0.5% becomes 0p5.
func slug(text string) string {
	const longest = 100
	words := strings.FieldsFunc(strings.ReplaceAll(strings.ToLower(text), ".", "p"), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	return fmt.Sprintf("%.*s", longest, strings.Join(words, "-"))
}

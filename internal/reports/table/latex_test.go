//go:build programs

package table

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/lossybench/lossybench/internal/reports/fixture"
)

func TestWithLaTeXTheTablesCompile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	tails := fixture.Run(
		fixture.Elections(fixture.Cell("ring", 5, "tcp"), fixture.Shape(fixture.Stalling).Draw(random, 400, 1)...),
		fixture.Elections(fixture.Cell("ring", 5, "quic"), fixture.Shape(fixture.Smooth).Draw(random, 400, 1)...))
	document := `\documentclass{article}\usepackage{booktabs}\begin{document}` + "\n" +
		write(t, tails, Options{Format: "latex", Metric: "p50,p95,p99"}) +
		write(t, troubledRun(), Options{Format: "latex"}) +
		write(t, awkwardRun(), Options{Format: "latex"}) + `\end{document}`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "paper.tex"), []byte(document), 0o666); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode", "paper.tex")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if _, err := os.Stat(filepath.Join(dir, "paper.pdf")); err != nil {
		t.Error(err)
	}
}

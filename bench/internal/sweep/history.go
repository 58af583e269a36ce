package sweep

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/node"
)

// folderName names a cell's folder of logs, captures or histories.
func folderName(c scenario.Cell) string {
	return fmt.Sprintf("%d-%s-%d-%s", c.Index, c.Workload.Name, c.Nodes, c.Transport.Name)
}

func (r *Runner) storeHistory(c scenario.Cell, number int, history node.HistoryChecker) error {
	folder := filepath.Join(r.dir, "histories", folderName(c))
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(folder, fmt.Sprintf("trial-%d.jsonl", number)))
	if err != nil {
		return err
	}
	return errors.Join(history.WriteHistory(file), file.Close())
}

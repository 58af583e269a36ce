package sweep

import (
	"fmt"
	"path/filepath"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/worker"
	"github.com/lossybench/lossybench/internal/node"
)

// folderName names a cell's folder of logs, captures or histories.
func folderName(c scenario.Cell) string {
	return fmt.Sprintf("%d-%s-%d-%s", c.Index, c.Workload.Name, c.Nodes, c.Transport.Name)
}

func (r *Runner) historyFile(c scenario.Cell, number int) string {
	return filepath.Join(r.dir, "histories", folderName(c), fmt.Sprintf("trial-%d.jsonl", number))
}

func (r *Runner) storeHistory(c scenario.Cell, number int, history node.HistoryChecker) error {
	return worker.StoreHistory(r.historyFile(c, number), history)
}

package worker

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/lossybench/lossybench/internal/node"
)

// historyLimits leave room for the check's own limit, since the trial's clock stands still while a history is checked or stored.
func historyLimits(setup node.Setup) limits {
	return limits{clock: "the work on the history", stall: setup.Params.Duration("check-timeout") + longestVirtualStall}
}

// StoreHistory creates the file and its folder. A worker stores its own, since a history is too large for a reply.
func StoreHistory(path string, history node.HistoryChecker) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(history.WriteHistory(file), file.Close())
}

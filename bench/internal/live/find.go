package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// In a script, `lossybench up &` may not have its socket yet. The wait is longer for a process that is known to run.
const shortWait, longWait, lookPeriod = 2 * time.Second, 20 * time.Second, 20 * time.Millisecond

// A Cluster is one of this user's that is up.
type Cluster struct {
	About
	folder string
}

func (c Cluster) socket() string { return filepath.Join(c.folder, socketName) }

// Is says that a choice is empty, or is the cluster's process id or workload.
func (c Cluster) Is(choice string) bool {
	return choice == "" || choice == c.Workload || choice == strconv.Itoa(c.PID)
}

// List returns this user's clusters, and the names of other users who seem to have one.
// It removes what is left of a cluster whose janitor died with it.
func List() (own []Cluster, strangers []string) {
	entries, _ := os.ReadDir(os.TempDir()) // Where there is no folder, there is no cluster.
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), folderPrefix) {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			continue
		}
		owner := int(info.Sys().(*syscall.Stat_t).Uid)
		if owner != os.Geteuid() {
			strangers = append(strangers, userName(owner))
			continue
		}
		c := Cluster{folder: filepath.Join(os.TempDir(), entry.Name())}
		if info.Mode().Perm()&0o077 == 0 && c.read() {
			own = append(own, c)
		}
	}
	slices.Sort(strangers)
	return own, slices.Compact(strangers)
}

// read says whether the folder's cluster is up.
func (c *Cluster) read() bool {
	text, err := os.ReadFile(filepath.Join(c.folder, aboutName))
	if err != nil || json.Unmarshal(text, &c.About) != nil {
		return false
	}
	conn, err := net.Dial("unix", c.socket())
	if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.RemoveAll(c.folder) // It does no harm if it stays.
	}
	return err == nil && conn.Close() == nil
}

// Find returns the one cluster that [Cluster.Is] the choice.
func Find(ctx context.Context, choice string) (Cluster, error) {
	for began := time.Now(); ctx.Err() == nil; time.Sleep(lookPeriod) {
		own, strangers := List()
		chosen := slices.DeleteFunc(slices.Clone(own), func(c Cluster) bool { return !c.Is(choice) })
		switch {
		case len(chosen) == 1:
			return chosen[0], nil
		case len(chosen) > 1:
			return Cluster{}, fmt.Errorf("%d clusters are up. %s", len(chosen), howToChoose(chosen))
		case time.Since(began) < patience(choice):
		case len(own) > 0:
			return Cluster{}, fmt.Errorf("no cluster of yours is called %q. %s", choice, howToChoose(own))
		case len(strangers) > 0:
			return Cluster{}, fmt.Errorf("no cluster of yours is up, and a cluster obeys only the user who started it (%s)", strings.Join(strangers, ", "))
		default:
			return Cluster{}, fmt.Errorf("no cluster is up in %s: start one with lossybench up", os.TempDir())
		}
	}
	return Cluster{}, ctx.Err()
}

func patience(choice string) time.Duration {
	pid, _ := strconv.Atoi(choice)
	if pid > 0 && syscall.Kill(pid, 0) == nil {
		return longWait
	}
	return shortWait
}

func howToChoose(clusters []Cluster) string {
	text := "Choose by process id or workload, with --cluster or $LOSSYBENCH_CLUSTER:"
	for _, c := range clusters {
		text += fmt.Sprintf("\n  --cluster %-8d %s, %d nodes", c.PID, c.Workload, len(c.Nodes))
	}
	return text
}

package programnode

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/node"
)

// eventsSuffix names a named pipe, so that events arrive at once and fill no disk.
const eventsSuffix = ".events"

// Environment is that of one incarnation's command and probes.
func Environment(layout role.Layout, setup node.Setup, scratchDir string, id node.ID, incarnation int) []string {
	env := os.Environ()
	// The node fails if its user is unknown.
	if account, _ := layout.Of(id).Account(); account != nil {
		env = append(env, "HOME="+account.Home, "USER="+account.Name, "LOGNAME="+account.Name)
	}
	set := func(name, value string) {
		env = append(env, "LOSSYBENCH_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+value)
	}
	for name, members := range layout.Members() {
		set("ROLE_"+name, addresses(members))
	}
	everyone := layout.Nodes(func(role.Role) bool { return true })
	for key, value := range setup.Params.Values {
		set("SET_"+key, value)
	}
	set("NODE", fmt.Sprint(int(id)))
	set("NODES", fmt.Sprint(layout.Processes()))
	set("ADDR", stack.Address(int(id)).String())
	set("PEERS", addresses(slices.Delete(everyone, int(id)-1, int(id))))
	set("INCARNATION", fmt.Sprint(incarnation))
	set("SEED", fmt.Sprint(setup.Seed))
	set("DIR", scratchPath(scratchDir, int(id), ""))
	set("EVENTS", scratchPath(scratchDir, int(id), eventsSuffix))
	return env
}

func addresses(ids []node.ID) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = stack.Address(int(id)).String()
	}
	return strings.Join(texts, " ")
}

// scratchPath names a node's folder or, with a suffix, a file beside it.
func scratchPath(scratchDir string, id int, suffix string) string {
	return filepath.Join(scratchDir, stack.HostName(id)+suffix)
}

package programnode

import (
	"cmp"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/base/transportparam"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/stack"
)

const hostsFile = "/etc/hosts"

// nameHost gives the node its host name, and makes every node's name resolve.
// It changes only the namespaces that [stack.IsolateProgram] made.
func (r *runtime) nameHost() error {
	if err := unix.Sethostname([]byte(hostName(r.host.Network.Node))); err != nil {
		return os.NewSyscallError("sethostname", err)
	}
	var hosts []byte
	for id := 1; id <= r.host.Program.Nodes; id++ {
		hosts = fmt.Appendln(hosts, stack.Address(id), hostName(id))
	}
	own, _ := os.ReadFile(hostsFile)
	path := r.scratchPath(".hosts")
	if err := os.WriteFile(path, append(hosts, own...), 0o644); err != nil {
		return err
	}
	// A container may forbid mounts, and its programs then have only addresses.
	// The first mount keeps the second from spreading to the host.
	if unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "") == nil {
		_ = unix.Mount(path, hostsFile, "", unix.MS_BIND, "")
	}
	return nil
}

// readTCPDefaults finds what a program's socket gets if it chooses nothing itself.
func readTCPDefaults(c stack.Config, sockets stack.Stack) (transportparam.InUse, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return transportparam.InUse{}, os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	got, err := sockopt.SetTCP(socket, sockopt.TCP{})
	granted := sockets.Granted()
	// A congestion control that is set on the route shows only once a socket connects.
	granted.TCPCongestion, granted.TCPRTOMin = cmp.Or(c.DefaultTCP.Congestion, got.Congestion), cmp.Or(c.DefaultTCP.RTOMin, got.RTOMin)
	return granted.TCPSettings(cmp.Or(c.MTU, link.DefaultMTU)), err
}

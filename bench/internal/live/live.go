// Package live connects `lossybench fault` and `lossybench shell` to a cluster that is up.
//
// Each cluster has a new, private folder among the temporary files, which holds its socket.
// No name is fixed, so no other user can take one first. Both ends of a connection also
// check that the other belongs to the same user.
package live

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/user"
	"strconv"

	"github.com/lossybench/lossybench/internal/base/sockopt"
)

const (
	folderPrefix = "lossybench-up-"
	socketName   = "socket"
	// aboutName appears once the socket listens.
	aboutName = "about.json"
)

// About describes a cluster, for choosing among several and for completion.
type About struct {
	Workload string
	// PID is that of `lossybench up`.
	PID int
	// Nodes holds the name of each node's role, which may be empty.
	Nodes []string
	// Roles are the names that a fault may target.
	Roles []string
}

// A request has one field set.
type request struct {
	Fault, Shell string
}

// After a reply to a request for a shell, the connection belongs to the node.
type reply struct {
	Lines []string
	Error string
	// Refused says that the request was wrong, and did nothing.
	Refused bool
}

// send adds no newline, which the reader might leave behind for a session.
func send[Message request | reply](conn *net.UnixConn, m Message) error {
	text, err := json.Marshal(m)
	if err == nil {
		_, err = conn.Write(text)
	}
	return err
}

// checkPeer refuses a connection whose other end is not this user's.
func checkPeer(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	return sockopt.Control(raw, func(fd int) error {
		peer, err := peerUser(fd)
		if err == nil && peer != os.Geteuid() {
			err = fmt.Errorf("a cluster obeys only the user who started it, and %s is not %s", userName(peer), userName(os.Geteuid()))
		}
		return err
	})
}

func userName(uid int) string {
	found, err := user.LookupId(strconv.Itoa(uid))
	if err != nil {
		return fmt.Sprint("user ", uid)
	}
	return found.Username
}

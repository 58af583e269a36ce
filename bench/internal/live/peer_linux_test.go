package live

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

const nobody = 65534

// asNobody changes the user of one thread, which then ends.
func asNobody(t *testing.T, work func() error) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can act as another user")
	}
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		const unchanged = ^uintptr(0)
		if _, _, errno := syscall.RawSyscall(syscall.SYS_SETRESUID, unchanged, nobody, unchanged); errno != 0 {
			done <- errno
			return
		}
		err := work()
		_, _, _ = syscall.RawSyscall(syscall.SYS_SETRESUID, unchanged, 0, unchanged) // The main thread would live on.
		done <- err
	}()
	check(t, <-done)
}

func TestAnotherUserIsRefusedTwice(t *testing.T) {
	server, console, cluster := serve(t)
	check(t, os.Chmod(os.TempDir(), 0o755))
	check(t, os.Chmod(cluster.socket(), 0o777))
	var conn *net.UnixConn
	var dialErr error
	dial := func() error {
		conn, dialErr = net.DialUnix("unix", nil, &net.UnixAddr{Name: cluster.socket()})
		return nil
	}
	asNobody(t, dial)
	if !errors.Is(dialErr, os.ErrPermission) {
		t.Fatalf("the folder let another user in: %v", dialErr)
	}

	check(t, os.Chmod(server.Dir.Path, 0o755))
	asNobody(t, dial)
	check(t, dialErr)
	defer conn.Close()
	_ = send(conn, request{Fault: "heal"}) // The server may have hung up already.
	var answer reply
	check(t, json.NewDecoder(conn).Decode(&answer))
	if !strings.Contains(answer.Error, "obeys only the user who started it") || console.faults.Load() > 0 {
		t.Errorf("got %+v, and %d faults", answer, console.faults.Load())
	}
}

func TestAnotherUsersFolderAndSocketAreNotUsed(t *testing.T) {
	serve(t)
	check(t, os.Chmod(os.TempDir(), 0o777))
	var planted Cluster
	asNobody(t, func() error {
		planted.folder, _ = plant(t, "stranger")
		return nil
	})
	if own, strangers := List(); len(own) != 1 || own[0].Workload != "echo" || len(strangers) != 1 {
		t.Errorf("found %+v, and the strangers %v", own, strangers)
	}
	if _, err := planted.Shell(t.Context(), "1"); err == nil || !strings.Contains(err.Error(), "obeys only") {
		t.Errorf("got %v", err)
	}
}

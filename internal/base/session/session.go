// Package session runs a command at the far end of a Unix socket, with this process's
// input and output. Only descriptors, signals and the exit status cross the socket.
package session

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/rawio"
)

// ClusterVariable chooses among several clusters. In a session, it names that of the session's node.
const ClusterVariable = "LOSSYBENCH_CLUSTER"

// ErrCutOff says that the far end went away before its command had ended.
var ErrCutOff = errors.New("the session was cut off")

// A Request is what to run.
type Request struct {
	Args []string
	// Env is added to the far end's environment.
	Env []string
	// Terminal says that the input is a new terminal, which is to control the command.
	Terminal bool
}

// An ending is the far end's one message.
type ending struct {
	Status int
	Error  string
}

// Run returns the exit status of a command, as a shell gives it. An error beside a status
// other than 0 says why the command could not start.
func Run(conn *net.UnixConn, args []string) (status int, err error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	defer close(signals)
	defer signal.Stop(signals)

	request, files := Request{Args: args}, [3]*os.File{os.Stdin, os.Stdout, os.Stderr}
	if ownsTerminal() {
		t, err := relayTerminal()
		if err != nil {
			return 0, err
		}
		defer t.close()
		request.Terminal, request.Env, files = true, []string{"TERM=" + os.Getenv("TERM")}, t.files()
	}
	for _, file := range files {
		if rawio.SendDevice(conn, file) != nil {
			return 0, ErrCutOff
		}
	}
	messages := json.NewEncoder(conn)
	if messages.Encode(request) != nil {
		return 0, ErrCutOff
	}
	go func() {
		for s := range signals {
			_ = messages.Encode(s) // The reader below sees the same error.
		}
	}()
	var end ending
	switch {
	case json.NewDecoder(conn).Decode(&end) != nil:
		return 0, ErrCutOff
	case end.Error != "":
		return end.Status, errors.New(end.Error)
	}
	return end.Status, nil
}

// A Caller is what the far end knows of [Run].
type Caller struct {
	Request
	// Files are the command's input, output and error output.
	Files [3]*os.File
	// Signals are for the command. The channel is closed when the caller has gone.
	Signals <-chan syscall.Signal
	conn    *net.UnixConn
}

// Accept is the far end of [Run].
func Accept(conn *net.UnixConn) (_ *Caller, err error) {
	signals := make(chan syscall.Signal)
	c := &Caller{conn: conn, Signals: signals}
	for i := range c.Files {
		if c.Files[i], err = rawio.ReceiveDevice(conn); err != nil {
			return nil, err
		}
	}
	messages := json.NewDecoder(conn)
	if err := messages.Decode(&c.Request); err != nil {
		return nil, err
	}
	go func() {
		defer close(signals)
		var s syscall.Signal
		for messages.Decode(&s) == nil {
			signals <- s
		}
	}()
	return c, nil
}

// End gives [Run] its results, and lets go of the caller's files.
func (c *Caller) End(status int, failure error) {
	end := ending{Status: status}
	if failure != nil {
		end.Error = failure.Error()
	}
	for _, file := range c.Files {
		file.Close()
	}
	_ = json.NewEncoder(c.conn).Encode(end) // The caller may have gone.
}

package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/internal/base/tempdir"
	"github.com/lossybench/lossybench/internal/engine/trial"
)

const (
	longestRequest = 64 << 10
	// requestTimeout ends a connection that asks for nothing.
	requestTimeout = 10 * time.Second
	// acceptPause follows a failure to accept, as when too many files are open.
	acceptPause = 100 * time.Millisecond
)

// A Console is what a server passes requests to. Its methods are those of [trial.Console].
type Console interface {
	Fault(ctx context.Context, line string) ([]string, error)
	Shell(ctx context.Context, target string, conn *os.File) error
}

// A Server takes the requests for one cluster.
type Server struct {
	// Dir is the cluster's private folder.
	Dir      *tempdir.Dir
	console  Console
	listener *net.UnixListener
	cancel   context.CancelCauseFunc
	handlers sync.WaitGroup
}

// Serve lets [Find] see a cluster until the server is closed.
func Serve(about About, console Console) (*Server, error) {
	dir, err := tempdir.New(fmt.Sprint(folderPrefix, about.PID, "-"))
	if err != nil {
		return nil, err
	}
	s := &Server{Dir: dir, console: console}
	if err := s.listen(about); err != nil {
		return nil, errors.Join(err, dir.Remove())
	}
	var ctx context.Context
	ctx, s.cancel = context.WithCancelCause(context.Background())
	s.handlers.Go(func() { s.accept(ctx) })
	return s, nil
}

func (s *Server) listen(about About) (err error) {
	path := filepath.Join(s.Dir.Path, socketName)
	if len(path) >= len(syscall.RawSockaddrUnix{}.Path) {
		return fmt.Errorf("%s is too long for the name of a socket: set TMPDIR to a shorter path, such as /tmp", path)
	}
	text, err := json.Marshal(about)
	if err != nil {
		return err
	}
	if s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path}); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(s.Dir.Path, aboutName), text, 0o600); err != nil {
		return errors.Join(err, s.listener.Close())
	}
	return nil
}

func (s *Server) accept(ctx context.Context) {
	for ctx.Err() == nil {
		conn, err := s.listener.AcceptUnix()
		if err == nil {
			s.handlers.Go(func() { s.handle(ctx, conn) })
		} else if ctx.Err() == nil {
			time.Sleep(acceptPause)
		}
	}
}

func (s *Server) handle(ctx context.Context, conn *net.UnixConn) {
	defer conn.Close()
	_ = conn.SetReadDeadline(time.Now().Add(requestTimeout))
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	var answer reply
	var err error
	if answer.Lines, err = s.obey(ctx, conn); err != nil {
		answer.Error, answer.Refused = err.Error(), errors.As(err, new(trial.Refusal))
	}
	_ = send(conn, answer) // The client may have gone.
}

func (s *Server) obey(ctx context.Context, conn *net.UnixConn) ([]string, error) {
	if err := checkPeer(conn); err != nil {
		return nil, err
	}
	var asked request
	if err := json.NewDecoder(io.LimitReader(conn, longestRequest)).Decode(&asked); err != nil {
		return nil, fmt.Errorf("the cluster cannot read the request, which may be too long: %w", err)
	}
	if asked.Shell != "" {
		file, err := conn.File()
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return nil, s.console.Shell(ctx, asked.Shell, file)
	}
	// A fault that has to wait must not strike after its client has given up.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_ = conn.SetReadDeadline(time.Time{})
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	return s.console.Fault(ctx, asked.Fault)
}

// Close answers the requests that still wait, and removes the folder.
func (s *Server) Close() error {
	s.cancel(errEnded)
	// Without this file, nobody takes the closed socket for a stale one and removes the folder.
	err := errors.Join(os.RemoveAll(filepath.Join(s.Dir.Path, aboutName)), s.listener.Close())
	s.handlers.Wait()
	return errors.Join(err, s.Dir.Remove())
}

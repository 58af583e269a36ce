package live

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"time"

	"github.com/lossybench/lossybench/internal/engine/trial"
)

var errEnded = errors.New("the cluster has ended")

// Fault is [trial.Console.Fault], from another process.
func (c Cluster) Fault(ctx context.Context, line string) ([]string, error) {
	conn, lines, err := c.ask(ctx, request{Fault: line})
	if err != nil {
		return nil, err
	}
	return lines, conn.Close()
}

// Shell returns a connection on which a node awaits one session.
func (c Cluster) Shell(ctx context.Context, target string) (*net.UnixConn, error) {
	conn, _, err := c.ask(ctx, request{Shell: target})
	return conn, err
}

func (c Cluster) ask(ctx context.Context, asked request) (*net.UnixConn, []string, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: c.socket()})
	if err != nil {
		return nil, nil, err
	}
	lines, err := exchange(ctx, conn, asked)
	if err != nil {
		conn.Close()
		return nil, nil, err
	}
	return conn, lines, nil
}

func exchange(ctx context.Context, conn *net.UnixConn, asked request) ([]string, error) {
	if err := checkPeer(conn); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	_ = send(conn, asked) // The reply says why the cluster did not read it all.
	var answer reply
	err := json.NewDecoder(conn).Decode(&answer)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, errEnded
	case answer.Refused:
		return nil, trial.Refusal{Err: errors.New(answer.Error)}
	case answer.Error != "":
		return nil, errors.New(answer.Error)
	}
	return answer.Lines, nil
}

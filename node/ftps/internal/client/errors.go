package client

import (
	"errors"
	"fmt"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Why a request or a publication fails.
var (
	ErrUnknownTopic = errors.New("no publisher has announced it")
	ErrFull         = errors.New("the servers have no room for it, or for a group of its QoS")
	ErrNoGossip     = errors.New("the gossip service does not answer")
	ErrNoServers    = errors.New("no server answers")
	ErrNoMajority   = errors.New("too few of the configured servers are together")
	ErrUnsure       = errors.New("the servers cannot tell whether it is durable, because the stores have no leader or keep several logs: see 'lossybench ftps status'")
	ErrNotAdmitted  = errors.New("the members of its group did not admit this client in time")
	ErrMoved        = errors.New("the servers restarted, and no longer have it in this client's group")
	ErrNotDurable   = errors.New("it is not durable, so a subscription has no position or name")
	ErrTooLarge     = fmt.Errorf("the payload is larger than the limit of 1 MiB (%d bytes)", wire.MaxPayload)
	// ErrBlocked is followed by [Application.Writable].
	ErrBlocked  = errors.New("the group cannot take a publication now")
	ErrNotReady = errors.New("the topic is not announced and joined")
)

// A QoSError refuses an announcement, and names the QoS that the topic has.
type QoSError struct{ QoS string }

func (e QoSError) Error() string { return fmt.Sprintf("it exists with another QoS, %q", e.QoS) }

// CheckTopic refuses a name that a topic cannot have.
func CheckTopic(name string) error {
	if name == "" || len(name) > wire.MaxTopic {
		return fmt.Errorf("a topic's name has 1 to %d bytes, not %d", wire.MaxTopic, len(name))
	}
	return nil
}

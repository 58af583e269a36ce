package program

import (
	"fmt"

	"github.com/lossybench/lossybench/internal/node"
)

// Complaint says what a node's program did wrong, with the end of its log.
func Complaint(id node.ID, role, what, logTail string) string {
	if logTail == "" {
		return fmt.Sprintf("node %d (%s) %s; it printed nothing", id, role, what)
	}
	return fmt.Sprintf("node %d (%s) %s; its log ends:\n%s", id, role, what, logTail)
}

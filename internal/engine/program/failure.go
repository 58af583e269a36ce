package program

import (
	"fmt"

	"github.com/lossybench/lossybench/internal/node"
)

// BufferingAdvice is for a line that a running program should have printed.
const BufferingAdvice = "many programs buffer what they print to a pipe: make it flush each line, for example with stdbuf -oL or python3 -u"

// Ended says how a program ended in an endless trial, which goes on without it.
type Ended string

func (e Ended) Error() string { return string(e) }

// Complaint says what a node's program did wrong, with the end of its log.
func Complaint(id node.ID, role, what, logTail string) string {
	if logTail == "" {
		return fmt.Sprintf("node %d (%s) %s; it printed nothing", id, role, what)
	}
	return fmt.Sprintf("node %d (%s) %s; its log ends:\n%s", id, role, what, logTail)
}

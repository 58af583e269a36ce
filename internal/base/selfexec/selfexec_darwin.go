package selfexec

import (
	"os"
	"os/exec"
)

// runSelf starts this program again.
func runSelf(command *exec.Cmd) (err error) {
	if command.Path, err = os.Executable(); err != nil {
		return err
	}
	return command.Start()
}

package session

import (
	"errors"
	"os"
)

// OpenTerminal is of no use here, where no node can have a shell.
func OpenTerminal() (near, far *os.File, err error) { return nil, nil, errors.ErrUnsupported }

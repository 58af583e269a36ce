package role

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// An Account is a user of the machine.
type Account struct {
	syscall.Credential
	Name, Home string
}

// Account looks up the command's user. It is nil if the command keeps this process's
// user: because it names none, or because only root can become another.
func (c Command) Account() (*Account, error) {
	if c.User == "" || os.Geteuid() != 0 {
		return nil, nil
	}
	found, err := user.Lookup(c.User)
	if err != nil {
		found, err = user.LookupId(c.User)
	}
	if err != nil {
		return nil, fmt.Errorf("this machine has no user called %q: name one that it has, such as nobody", c.User)
	}
	groups, err := found.GroupIds()
	if err != nil {
		return nil, err
	}
	var ids []uint32
	for _, text := range append([]string{found.Uid, found.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, err
		}
		ids = append(ids, uint32(id))
	}
	return &Account{Credential: syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}, Name: found.Username, Home: found.HomeDir}, nil
}

// CheckUsers names a role whose user this machine lacks.
func (l Layout) CheckUsers() error {
	for _, r := range l {
		if _, err := r.Account(); err != nil {
			return fmt.Errorf("the role %s: %w", r.Name, err)
		}
	}
	return nil
}

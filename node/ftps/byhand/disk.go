package byhand

import (
	"context"
	"errors"
	"fmt"

	"github.com/lossybench/lossybench/node/ftps/internal/disk"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
)

// A keeper is a disk whose first failure ends the process.
type keeper struct {
	disk *disk.Disk
	fail context.CancelCauseFunc
}

type stopped struct{ error }

// Failed ends the role with an error.
func (k *keeper) Failed(err error) { k.fail(stopped{err}) }

func (k *keeper) Write(u storage.Update) error {
	err := k.disk.Write(u)
	if err != nil {
		k.Failed(fmt.Errorf("%w; stopping, with all that was acknowledged still on disk", err))
	}
	return err
}

// withDisk makes a role of work that needs a folder.
func withDisk(dir, name string, work func(context.Context, process, *keeper, storage.Image) error) role {
	return func(ctx context.Context, p process) error {
		ctx, fail := context.WithCancelCause(ctx)
		defer fail(nil)
		defer p.node.Close()
		d, image, err := disk.Open(dir, name)
		if err != nil {
			return err
		}
		err = work(ctx, p, &keeper{d, fail}, image)
		if cause, failed := errors.AsType[stopped](context.Cause(ctx)); failed {
			err = cause.error
		}
		return errors.Join(err, d.Close())
	}
}

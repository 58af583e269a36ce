package server

import (
	"errors"
	"slices"
	"testing"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
)

type memoryDisk struct {
	storage.Image
	full bool
}

func (d *memoryDisk) Write(u storage.Update) error {
	if d.full {
		return errors.New("full")
	}
	d.Apply(u)
	return nil
}

// A keepingCluster is three configured servers, each with a disk.
type keepingCluster struct {
	*cluster
	disks [4]memoryDisk
}

// run kills all servers, and starts some.
func (c *keepingCluster) run(ids ...node.ID) (coordinator node.ID) {
	for id := range c.servers {
		c.Kill(id)
	}
	for _, id := range ids {
		c.diaries[id] = &diary{}
		c.servers[id] = New(c.config, c.diaries[id])
		image := c.disks[id].Image
		image.Records = slices.Clone(image.Records)
		if err := c.servers[id].Keep(&c.disks[id], image); err != nil {
			c.t.Fatal(err)
		}
		c.Start(id, c.servers[id])
	}
	return c.awaitView(ids...).Members[0].Node
}

func TestAnyMajorityOfDisksHasEveryTopic(t *testing.T) {
	c := &keepingCluster{cluster: newCluster(t, Config{Servers: 3}, 0)}
	first := c.announce(c.run(1, 2, 3), "a", directory.Found)
	c.announce(c.run(1, 2), "b", directory.Found)
	c.announce(c.run(3), "x", directory.NoMajority)
	c.announce(c.run(2, 3), "c", directory.Found)
	if again := c.lookUp(c.run(1, 3), "a", directory.Found); again != first {
		t.Errorf("%v became %v", first, again)
	}
	c.expectTopics("a b c", 1, 3)
}

func TestAServerWithAFullDiskCountsTowardNoMajority(t *testing.T) {
	c := &keepingCluster{cluster: newCluster(t, Config{Servers: 3}, 0)}
	coordinator := c.run(1, 2, 3)
	for id := range c.servers {
		c.disks[id].full = id != coordinator
	}
	c.announce(coordinator, "a", silence)
}

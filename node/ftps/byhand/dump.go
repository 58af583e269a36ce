package byhand

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"text/tabwriter"

	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/disk"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/store"
)

// Dump prints the payloads of a topic from the folder of a store that is not running,
// one on each line, and tells log their positions. With no topic, it lists the topics.
func Dump(dir, topic string, out, log io.Writer) error {
	image, err := disk.Read(dir, storeFiles)
	switch {
	case errors.Is(err, disk.ErrInUse):
		return fmt.Errorf("a store is using %s: stop it first", dir)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is not a store's folder: %w", dir, err)
	case err != nil:
		return err
	}
	archive, err := store.ReadArchive(image)
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	topics := archive.Topics()
	if topic == "" {
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		printTopics(table, topics)
		return table.Flush()
	}
	i := slices.IndexFunc(topics, func(t durable.TopicAccount) bool { return t.Topic == topic })
	if i < 0 {
		return fmt.Errorf("%s has no topic %q", dir, topic)
	}
	describeDump(deployed.Journal{Log: log}, topics[i], archive.Doubtful(topic))
	lines := bufio.NewWriterSize(out, 64<<10)
	for payload := range archive.Payloads(topic) {
		_, err := lines.Write(payload)
		if err := cmp.Or(err, lines.WriteByte('\n')); err != nil {
			return err
		}
	}
	return lines.Flush()
}

func describeDump(log deployed.Journal, t durable.TopicAccount, doubtful int) {
	if t.Oldest > 1 {
		log.Printf("lines 1 to %d were discarded", t.Oldest-1)
	}
	if t.Oldest < t.Next {
		log.Printf("this folder has lines %d to %d; another store may have later ones", t.Oldest, t.Next-1)
	}
	if doubtful < t.Next {
		log.Printf("this store did not know if lines %d to %d were acknowledged", doubtful, t.Next-1)
	}
}

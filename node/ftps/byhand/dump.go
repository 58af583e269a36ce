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

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/disk"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/store"
)

func newDumpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dump [TOPIC] --data DIR",
		Short: "Print a durable topic from one store's folder",
		Long: `Print the lines of a durable topic from the folder of a store that is not running.
No other process is needed, and the folder is not changed. The positions of the
lines go to standard error. Without a topic, list the topics and the names.`,
		Example: `  lossybench ftps dump numbers --data data/1`,
		Args:    cobra.MaximumNArgs(1),
	}
	data := cmd.Flags().String("data", "", "the store's folder `DIR` (required)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *data == "" {
			return errors.New("--data is required: give the folder of a store")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		topic := ""
		if len(args) > 0 {
			topic = args[0]
		}
		return dump(*data, topic, cmd.OutOrStdout(), cmd.ErrOrStderr())
	}
	return cmd
}

// dump prints the payloads of a topic from the folder of a store that is not running,
// one on each line, and tells log their positions. With no topic, it lists the topics.
func dump(dir, topic string, out, log io.Writer) error {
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

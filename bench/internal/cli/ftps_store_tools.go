package cli

import (
	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/node/ftps/byhand"
)

func newStatusCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status --gossip HOST:PORT",
		Short: "Show the stores, the durable topics and the subscribers' names",
		Long: `Show which store leads, how far each store has come, the positions of each durable
topic, and how many lines each name has yet to read. The exit status is 1 if no
store leads.`,
		Example: `  lossybench ftps status --gossip 127.0.0.1:7400`,
		Args:    cobra.NoArgs,
	}
	return app.withGossip(cmd, func([]string) (byhand.Role, error) { return byhand.Status, nil })
}

func newDumpCommand(app *app) *cobra.Command {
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
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *data == "" {
			return usagef("--data is required: give the folder of a store")
		}
		topic := ""
		if len(args) > 0 {
			topic = args[0]
		}
		return byhand.Dump(*data, topic, app.stdout, app.stderr)
	}
	return cmd
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/network/link"
)

const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// A usageError is bad usage or input, found before any process started.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usage makes err, unless it is nil, exit with status 2.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// usagef is fmt.Errorf for an error that exits with status 2.
func usagef(format string, args ...any) error { return usage(fmt.Errorf(format, args...)) }

// A passedStatus is the exit status of a program that a command ran. Its error may be nil.
type passedStatus struct {
	status int
	err    error
}

func (p passedStatus) Error() string { return fmt.Sprint("exit status ", p.status) }

// A failure is an error that a command returned. Any other is cobra's, about
// the command line itself.
type failure struct{ error }

func (e failure) Unwrap() error { return e.error }

func markFailures(command *cobra.Command) {
	if run := command.RunE; run != nil {
		command.RunE = func(cmd *cobra.Command, args []string) error {
			if err := run(cmd, args); err != nil {
				return failure{err}
			}
			return nil
		}
	} else if command.HasSubCommands() && command.HasParent() {
		// Left alone, cobra answers a mistyped subcommand with help and status 0.
		command.RunE = refuseUnknownSubcommand
	}
	for _, sub := range command.Commands() {
		markFailures(sub)
	}
}

func refuseUnknownSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return suggest.Unknown("command", args[0], names)
}

func (a *app) suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	if name := unknown.GetSpecifiedName(); cmd.Flags().Lookup("set") != nil && slices.Contains(a.paramPrefixes(), name+"=") {
		return fmt.Errorf("%s is a parameter, not a flag: write --set %[1]s=VALUE", name)
	}
	if advice := link.ExplainNetem(unknown.GetSpecifiedName()); advice != nil && cmd.Flags().Lookup("delay") != nil {
		return advice
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	return suggest.Unknown("flag", "--"+unknown.GetSpecifiedName(), names)
}

// exitStatus reports err and chooses the status for it.
func (a *app) exitStatus(ctx context.Context, command *cobra.Command, err error) int {
	passed, isPassed := errors.AsType[passedStatus](err)
	if isPassed {
		err = passed.err
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		fmt.Fprintln(a.stderr, "lossybench:", err)
	}
	switch {
	case isPassed:
		return passed.status
	case ctx.Err() != nil && !a.workDone:
		return exitInterrupted
	case err == nil:
		return exitOK
	case errors.As(err, new(usageError)):
		return exitUsage
	case errors.As(err, new(failure)):
		return exitFailed
	}
	fmt.Fprintf(a.stderr, "See '%s --help'.\n", command.CommandPath())
	return exitUsage
}

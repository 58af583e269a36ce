package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports/table"
	"github.com/lossybench/lossybench/internal/transport"
)

// A draftFlag hands its text to a draft, which reads it as it would a file's.
type draftFlag struct {
	draft *scenario.Draft
	key   scenario.Key
}

func (f draftFlag) String() string { return f.key.Default }

func (f draftFlag) Set(text string) error {
	f.draft.Flag(f.key.Name, text)
	return nil
}

func (f draftFlag) Type() string {
	if f.key.Form == scenario.Switch {
		return "bool"
	}
	return f.key.Placeholder
}

func addScenarioFlags(cmd *cobra.Command, draft *scenario.Draft, keys []scenario.Key) {
	cmd.Flags().SortFlags = false
	for _, key := range keys {
		flag := cmd.Flags().VarPF(draftFlag{draft, key}, key.Name, "", key.Help)
		if key.Form == scenario.Switch {
			flag.NoOptDefVal = "true"
		}
	}
}

// addNetworkFlags is for commands that take one network, not a sweep over several.
func addNetworkFlags(cmd *cobra.Command) func(nodes int) (link.Network, error) {
	draft := new(scenario.Draft)
	addScenarioFlags(cmd, draft, scenario.NetworkKeys())
	return func(nodes int) (link.Network, error) {
		faults, _ := cmd.Flags().GetStringArray("fault") // none, if the command has no such flag
		network, remarks, err := draft.Network(nodes, faults)
		for _, remark := range remarks {
			cmd.PrintErrln(remark)
		}
		return network, err
	}
}

// paramPrefixes lists each KEY= that --set takes.
func (a *app) paramPrefixes() []string {
	var params []string
	for _, w := range a.workloads {
		for _, p := range w.Params {
			params = append(params, p.Name+"=")
		}
	}
	for _, name := range transport.Names() {
		for _, p := range transport.Params(name) {
			params = append(params, p.Name+"=")
		}
	}
	slices.Sort(params)
	return slices.Compact(params)
}

func (a *app) completeScenarioFlags(cmd *cobra.Command) {
	var workloads []string
	for _, w := range a.workloads {
		workloads = append(workloads, w.Name)
	}
	var metrics []string
	for _, m := range table.BuiltInMetrics() {
		metrics = append(metrics, m.Name)
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"workload":  completeList(workloads),
		"transport": completeList(transport.Names()),
		"network":   completeList(backend.Names()),
		"format":    cobra.FixedCompletions(table.Formats(), cobra.ShellCompDirectiveNoFileComp),
		"metric":    completeList(metrics),
		"matrix":    cobra.FixedCompletions(link.Presets(), cobra.ShellCompDirectiveDefault),
		"set":       cobra.FixedCompletions(a.paramPrefixes(), cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace),
	} {
		if cmd.Flags().Lookup(flag) != nil {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
		}
	}
	cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)
}

// completeList completes the last name of a comma list.
func completeList(names []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		head := typed[:strings.LastIndexByte(typed, ',')+1]
		var lists []string
		for _, name := range names {
			if strings.HasPrefix(head+name, typed) {
				lists = append(lists, head+name)
			}
		}
		return lists, cobra.ShellCompDirectiveNoFileComp
	}
}

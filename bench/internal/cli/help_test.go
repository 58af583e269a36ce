package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryHelpHasExamplesWithRealFlags(t *testing.T) {
	root := newRootCommand(&app{stdout: io.Discard, stderr: io.Discard})
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
		for _, example := range strings.Split(cmd.Example, "lossybench ")[1:] {
			example, _, _ = strings.Cut(example, " -- ")
			words := strings.Fields(example)
			used, _, err := root.Find(words)
			for _, word := range words {
				name, isFlag := strings.CutPrefix(strings.Split(word, "=")[0], "--")
				if err != nil || isFlag && used.Flag(name) == nil {
					t.Errorf("%s: cannot take %s in the example %q (%v)", cmd.CommandPath(), word, example, err)
				}
			}
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(root)
}

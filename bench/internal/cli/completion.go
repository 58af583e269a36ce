package cli

import "github.com/spf13/cobra"

// addCompletionCommand adds cobra's own, with the examples that it lacks.
func addCompletionCommand(root *cobra.Command) {
	examples := map[string]string{
		"bash":       "  source <(lossybench completion bash)",
		"zsh":        "  source <(lossybench completion zsh)",
		"fish":       "  lossybench completion fish | source",
		"powershell": "  lossybench completion powershell | Out-String | Invoke-Expression",
	}
	root.InitDefaultCompletionCmd()
	completion, _, err := root.Find([]string{"completion"})
	cobra.CheckErr(err)
	completion.Example = examples["bash"] + "\n" + examples["fish"]
	for _, shell := range completion.Commands() {
		shell.Example = examples[shell.Name()]
	}
}

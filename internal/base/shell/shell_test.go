package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func TestCommandSurvivesAShell(t *testing.T) {
	words := []string{"--fault", "1s crash leader", "it's", "", "$HOME", "a;b", "*", "~", "1%,2%"}
	got, err := exec.Command("sh", "-c", `printf '%s\n' `+Line(words...)).Output()
	if want := strings.Join(words, "\n") + "\n"; err != nil || string(got) != want {
		t.Errorf("the shell read %q (%v), want %q", got, err, want)
	}
}

package suggest

import "testing"

func TestUnknownGuessesOnlyWhenNear(t *testing.T) {
	for name, want := range map[string]string{
		"Leadr":       `unknown role "Leadr": did you mean "leader"? (known: leader, random)`,
		"coordinator": `unknown role "coordinator" (known: leader, random)`,
	} {
		if got := Unknown("role", name, []string{"leader", "random"}).Error(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

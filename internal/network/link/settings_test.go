package link

import "testing"

// The simulator and the default timeouts see a link only through Worse.
func TestWorseKeepsEverySetting(t *testing.T) {
	for _, d := range Keys() {
		if d.Scope != PerLink || d.Name == "rate-trace" { // A trace counts as its mean rate.
			continue
		}
		m := Model{Jitter: 1}
		for _, sample := range []string{"5ms", "5%", "2000", "1mbit", "normal", "codel", "true"} {
			_ = m.Set(d.Name, sample) // One of them fits.
		}
		if m == (Model{Jitter: 1}) || (Model{}).Worse(m) != m {
			t.Errorf("%s: Worse makes %+v of %+v", d.Name, Model{}.Worse(m), m)
		}
	}
}

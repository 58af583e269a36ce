package fault

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

func ids(list ...node.ID) Target { return Target{IDs: list} }

func TestParse(t *testing.T) {
	const ms = time.Millisecond
	for text, want := range map[string]Fault{
		"200ms kill leader":           {At: 200 * ms, Action: node.FaultKill, Targets: []Target{{Word: "leader"}}},
		"0 crash 3,1-2":               {Action: node.FaultCrash, Targets: []Target{ids(1, 2, 3)}},
		"Elected + 500 ms RESTART 3":  {At: 500 * ms, AfterAgreement: true, Action: node.FaultRestart, Targets: []Target{ids(3)}},
		"elected kill random":         {AfterAgreement: true, Action: node.FaultKill, Targets: []Target{{Word: Random}}},
		"1s pause 2 for 500 ms":       {At: time.Second, Action: node.FaultPause, Targets: []Target{ids(2)}, For: 500 * ms},
		"1s partition 1-3 | 4-5":      {At: time.Second, Action: node.FaultPartition, Targets: []Target{ids(1, 2, 3), ids(4, 5)}},
		"1s cut 1-2->3":               {At: time.Second, Action: node.FaultCut, Targets: []Target{ids(1, 2), ids(3)}, OneWay: true},
		"1s cut leader|rest for 10ms": {At: time.Second, Action: node.FaultCut, Targets: []Target{{Word: "leader"}, {Word: Rest}}, For: 10 * ms},
		"2s heal":                     {At: 2 * time.Second, Action: node.FaultHeal},
		"1s link 1-4 delay=80 ms loss = 5%": {
			At: time.Second, Action: node.FaultLink, Targets: []Target{ids(1), ids(4)},
			Settings: []link.Setting{{Key: "delay", Value: "80 ms"}, {Key: "loss", Value: "5%"}},
		},
	} {
		want.Text = text
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%q)\n got %+v, %v\nwant %+v", text, got, err, want)
		}
	}
}

func parseAll(lines ...string) ([]Fault, error) {
	schedule := make([]Fault, len(lines))
	for i, line := range lines {
		var err error
		if schedule[i], err = Parse(line); err != nil {
			return nil, err
		}
	}
	return schedule, nil
}

func TestRefusals(t *testing.T) {
	for lines, want := range map[string]string{
		"":                              "AT ACTION TARGET",
		"kill leader":                   "AT ACTION TARGET",
		"200 kill 1":                    "no unit",
		"-1s kill 1":                    "negative",
		"elected-1s kill 1":             "elected+500ms",
		"1s kil 1":                      `did you mean "kill"`,
		"1s kill":                       "target is missing",
		"1s kill 0":                     "not a node id",
		"1s kill 3-1":                   "increasing range",
		"1s kill 1 2":                   "not a node id",
		"1s kill 1-9223372036854775807": "not a node id",
		"1s kill 1 for 1s":              "cannot be given a duration",
		"1s pause 1 for":                "not a time",
		"1s heal 1":                     "no target",
		"1s link 1-2":                   "say what changes",
		"1s link 1-2 los=1%":            `"loss"`,
		"1s link 1-2 loss=1":            "1%",
		"1s link 1-2 loss=90% burst=2":  "raise burst",
		"1s cut 1":                      "does not name links",
		"1s kill 8":                     "no node 8 among 7",
		"1s kill leeder":                `did you mean "leader"`,
		"1s kill dead":                  "only with restart",
		"10s kill 1":                    "times out first",
		"9s pause 1 for 1s":             "times out first",
		"1s partition 1-3|3-7":          "node 3 is on two sides",
		"1s partition 1-7":              "no link between",
		"1s cut 2>2":                    "no link between",
		"1s heal;2s cut 1-2":            "no partition, cut or link comes before",
		"1s resume 1":                   "no pause",
		"1s restart dead":               "no kill or crash",
		"1s kill 1-2;2s crash 2":        "dead by then",
	} {
		schedule, err := parseAll(strings.Split(lines, ";")...)
		if err == nil {
			err = Validate(schedule, 7, []string{"leader"}, 10*time.Second)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got error %v, want one with %q", lines, err, want)
		}
	}
}

func TestValidateAllowsASecondDeathAfterARestart(t *testing.T) {
	schedule, err := parseAll("1s kill 2", "2s restart dead", "3s kill 2", "elected partition leader|rest", "5s heal")
	if err != nil {
		t.Fatal(err)
	}
	if err := Validate(schedule, 3, []string{"leader"}, time.Minute); err != nil {
		t.Error(err)
	}
}

func TestFormatIDs(t *testing.T) {
	if got := FormatIDs([]node.ID{7, 2, 1, 3, 3, 9, 10}); got != "1-3,7,9-10" {
		t.Errorf("got %q", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("elected+1s link 1-2|3 delay=80ms for 1s")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if err != nil {
			return
		}
		_ = Validate([]Fault{parsed}, 5, nil, time.Minute)
		if again, err := Parse(parsed.Text); err != nil || !reflect.DeepEqual(again, parsed) {
			t.Errorf("%q does not read back as itself: %+v, %v", text, again, err)
		}
	})
}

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
		"200ms kill leader":           {At: 200 * ms, Action: node.FaultKill, Targets: []Target{{Roles: []string{"leader"}}}},
		"0 crash 3,1-2":               {Action: node.FaultCrash, Targets: []Target{ids(1, 2, 3)}},
		"Elected + 500 ms RESTART 3":  {At: 500 * ms, AfterAgreement: true, Action: node.FaultRestart, Targets: []Target{ids(3)}},
		"elected kill random":         {AfterAgreement: true, Action: node.FaultKill, Targets: []Target{{Word: Random}}},
		"1s pause 2 for 500 ms":       {At: time.Second, Action: node.FaultPause, Targets: []Target{ids(2)}, For: 500 * ms},
		"1s partition 1-3 | 4-5":      {At: time.Second, Action: node.FaultPartition, Targets: []Target{ids(1, 2, 3), ids(4, 5)}},
		"1s cut 1-2->3":               {At: time.Second, Action: node.FaultCut, Targets: []Target{ids(1, 2), ids(3)}, OneWay: true},
		"1s cut leader|rest for 10ms": {At: time.Second, Action: node.FaultCut, Targets: []Target{{Roles: []string{"leader"}}, {Word: Rest}}, For: 10 * ms},
		"every 3s pause leader for 500ms": {
			At: 3 * time.Second, AfterAgreement: true, Every: 3 * time.Second, Action: node.FaultPause,
			Targets: []Target{{Roles: []string{"leader"}}}, For: 500 * ms,
		},
		"1s every 2s stop 2,random server,5 for 1s until 9s": {
			At: time.Second, Every: 2 * time.Second, Until: 9 * time.Second, Action: node.FaultStop, For: time.Second,
			Targets: []Target{{IDs: []node.ID{2}, Word: Random, Among: &Target{IDs: []node.ID{5}, Roles: []string{"server"}}}},
		},
		"0s partition primary, client|rest": {Action: node.FaultPartition, Targets: []Target{{Roles: []string{"primary", "client"}}, {Word: Rest}}},
		"0s cut 1>2 port 2380 for 1s":       {Action: node.FaultCut, Targets: []Target{ids(1), ids(2)}, OneWay: true, Port: 2380, For: time.Second},
		"0s reset 1-2":                      {Action: node.FaultReset, Targets: []Target{ids(1), ids(2)}},
		"0s skew 1-2 -500 ms":               {Action: node.FaultSkew, Targets: []Target{ids(1, 2)}, Skew: -500 * ms},
		"0s skew 2 +1s for 1s":              {Action: node.FaultSkew, Targets: []Target{ids(2)}, Skew: time.Second, For: time.Second},
		"2s heal":                           {At: 2 * time.Second, Action: node.FaultHeal},
		"1s link 1-4 delay=80 ms loss = 5%": {
			At: time.Second, Action: node.FaultLink, Targets: []Target{ids(1), ids(4)},
			Settings: []link.Setting{{Key: "delay", Value: "80 ms"}, {Key: "loss", Value: "5%"}},
		},
	} {
		want.Text = text
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%q)\n got %+v, %v\nwant %+v", text, got, err, want)
		}
		checkPrintsBack(t, want)
	}
}

func checkPrintsBack(t *testing.T, f Fault) {
	t.Helper()
	f.Text = f.String()
	if again, err := Parse(f.Text); err != nil || !reflect.DeepEqual(again, f) {
		t.Errorf("%q reads back as %#v, %v\nwant %#v", f.Text, again, err, f)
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
		"1s restart 1 for 1s":           "cannot be given a duration",
		"1s pause 1 for":                "not a time",
		"every 1ms pause 1":             "at least 10ms",
		"every pause 1":                 "its period",
		"every 1s crash 1":              "stay dead",
		"every 5s pause 1 until 2s":     "before it first happens",
		"every 1s pause 1 until 10s":    "times out first",
		"1s pause 1 until 2s":           "a fault that repeats",
		"1s crash 1 for 3s;2s kill 1":   "dead by then",
		"1s kill random 8":              "no node 8 among 7",
		"1s kill random random":         "no list to select from",
		"1s kill random,all":            "both random and all",
		"1s kill leader,":               "target is missing",
		"1s kill 1,leeder":              `did you mean "leader"`,
		"1s reset 1>2":                  "no direction",
		"1s cut 1>2 port 65536":         "not a port",
		"1s cut 1>2 port":               "not a port",
		"1s partition 1 port 80":        "only a cut or a reset",
		"1s skew 2 500ms":               "with a sign",
		"1s skew 2 +0s":                 "above zero",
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
	schedule, err := parseAll("1s kill 2", "2s restart dead", "3s kill 2", "elected partition leader|rest", "5s heal",
		"6s crash 1 for 1s", "8s crash 1")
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
	f.Add("every 3s skew leader,random server -1s for 1s until 9s")
	f.Add("1s cut 1>2 port 80")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if err != nil {
			return
		}
		_ = Validate([]Fault{parsed}, 5, nil, time.Minute)
		if again, err := Parse(parsed.Text); err != nil || !reflect.DeepEqual(again, parsed) {
			t.Errorf("%q does not read back as itself: %+v, %v", text, again, err)
		}
		checkPrintsBack(t, parsed)
	})
}

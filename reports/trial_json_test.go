package reports_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/reports"
)

func TestFalseSuspicionsAreStoredUnderOneKey(t *testing.T) {
	outages := []reports.Outage{{Action: "pause", At: 5, Length: 7, Unrecovered: true}}
	for name, c := range map[string]struct {
		outcome reports.Outcome
		stored  string
	}{
		"election":           {reports.Outcome{Outages: outages, Election: &reports.Election{FalseSuspicions: 3}}, `"false_suspicions":3`},
		"election with none": {reports.Outcome{Election: &reports.Election{}}, `"false_suspicions":0`},
		"groups":             {reports.Outcome{Outages: outages, Groups: &reports.Groups{FalseSuspects: new(4), FalseEvictions: new(1)}}, `"false_suspicions":4`},
		"groups with none":   {reports.Outcome{Groups: &reports.Groups{FalseSuspects: new(0)}}, `"false_suspicions":0`},
		"groups unmeasured":  {reports.Outcome{Groups: &reports.Groups{}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			written := reports.Trial{Result: reports.Result{Status: reports.StatusOK, Outcome: c.outcome}}
			data, err := json.Marshal(written)
			if err != nil {
				t.Fatal(err)
			}
			if text := string(data); !strings.Contains(text, c.stored) || strings.Count(text, "false_suspicions") != min(len(c.stored), 1) {
				t.Errorf("stored %s, want %q as its only count of false suspicions", text, c.stored)
			}
			var read reports.Trial
			if err := json.Unmarshal(data, &read); err != nil {
				t.Fatal(err)
			}
			if !reflect.DeepEqual(read, written) {
				t.Errorf("read %+v from %s, want %+v", read, data, written)
			}
		})
	}
}

func TestTheDeliveryGapIsStoredUnderOneKey(t *testing.T) {
	for name, outcome := range map[string]reports.Outcome{
		"groups":   {Load: &reports.Load{}, Groups: &reports.Groups{DeliveryGap: 7}},
		"programs": {Load: &reports.Load{LongestGap: new(7 * time.Nanosecond)}},
	} {
		written, read := reports.Trial{Result: reports.Result{Outcome: outcome}}, reports.Trial{}
		data, err := json.Marshal(written)
		if err == nil {
			err = json.Unmarshal(data, &read)
		}
		if err != nil || strings.Count(string(data), `"delivery_gap_ns":7`) != 1 || !reflect.DeepEqual(read, written) {
			t.Errorf("%s: read %+v from %s: %v", name, read, data, err)
		}
	}
}

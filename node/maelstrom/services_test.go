package maelstrom

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/load/model"
)

func ask(t *testing.T, s *services, service, client, request string) serviceAnswer {
	t.Helper()
	var body model.Fields
	if err := json.Unmarshal([]byte(request), &body); err != nil {
		t.Fatal(err)
	}
	return s.handle(service, client, body)
}

func TestLinearizableServices(t *testing.T) {
	s := newServices(nil)
	for _, step := range [][3]string{
		{"lin-kv", `{"type":"read","key":1}`, `"code":20`},
		{"lin-kv", `{"type":"cas","key":1,"from":0,"to":1}`, `"code":20`},
		{"lin-kv", `{"type":"cas","key":1,"from":0,"to":{"a":1,"b":[2]},"create_if_not_exists":true}`, `cas_ok`},
		{"lin-kv", `{"type":"cas","key":1,"from":0,"to":2,"create_if_not_exists":true}`, `"code":22`},
		{"lin-kv", `{"type":"cas","key":1,"from":{"b": [2], "a": 1},"to":0}`, `cas_ok`},
		{"lin-kv", `{"type":"write","key":"1","value":"text"}`, `write_ok`},
		{"lin-kv", `{"type":"read","key":1}`, `{"type":"read_ok","value":0}`},
		{"lin-kv", `{"type":"read"}`, `"code":12`},
		{"lin-kv", `{"type":"ts"}`, `"code":10`},
		{"lin-tso", `{"type":"ts"}`, `{"type":"ts_ok","ts":0}`},
		{"lin-tso", `{"type":"ts"}`, `{"type":"ts_ok","ts":1}`},
	} {
		if got := string(model.Encode(ask(t, s, step[0], "n0", step[1]))); !strings.Contains(got, step[2]) {
			t.Errorf("%s answered %s with %s, want %s", step[0], step[1], got, step[2])
		}
	}
}

// Another client reads after each write. Only lww-kv may take that client back in time.
func TestWeakStoresAreAsWeakAsTheirNames(t *testing.T) {
	for service, mayGoBack := range map[string]bool{"seq-kv": false, "lww-kv": true} {
		s := newServices(rand.New(rand.NewPCG(1, 1)))
		var last, stale, backwards, ownStale int
		read := func(client string) int {
			value, _ := model.WholeNumber(ask(t, s, service, client, `{"type":"read","key":"k"}`).Value)
			return value
		}
		for written := 1; written <= 200; written++ {
			ask(t, s, service, "n0", fmt.Sprintf(`{"type":"write","key":"k","value":%d}`, written))
			value := read("n1")
			stale, backwards, last = stale+min(written-value, 1), backwards+max(last-value, 0), value
			ownStale += written - read("n0")
		}
		if stale == 0 || (backwards > 0) != mayGoBack || (ownStale > 0) != mayGoBack {
			t.Errorf("%s: %d reads were stale, they went back by %d, and the writer's lagged by %d", service, stale, backwards, ownStale)
		}
		ask(t, s, service, "n1", `{"type":"write","key":"other","value":1}`)
		for range 200 {
			last = read("n1")
		}
		if last != 200 {
			t.Errorf("%s converged to %d", service, last)
		}
	}
}

func TestSeqKVServesFromThePastWhatChangesNothingThere(t *testing.T) {
	s := newServices(rand.New(rand.NewPCG(1, 1)))
	const rounds = 2000
	stale := 0
	for key := range rounds {
		for _, value := range []int{1, 2} {
			ask(t, s, "seq-kv", "n0", fmt.Sprintf(`{"type":"write","key":%d,"value":%d}`, key, value))
		}
		if ask(t, s, "seq-kv", "n1", fmt.Sprintf(`{"type":"cas","key":%d,"from":1,"to":1}`, key)).Type == "cas_ok" {
			stale++
		}
	}
	// Maelstrom's rule gives 14 of 60.
	if share := float64(stale) / rounds; share < 0.2 || share > 0.27 {
		t.Errorf("%d of %d were served from the old state", stale, rounds)
	}

	// A write of the same value is no barrier, but one of a new value is.
	for _, step := range [][3]string{
		{"n1", `{"type":"write","key":"sync","value":0}`, "write_ok"},
		{"n0", `{"type":"write","key":"sum","value":7}`, "write_ok"},
		{"n1", `{"type":"write","key":"sync","value":0}`, "write_ok"},
		{"n1", `{"type":"read","key":"sum"}`, "error"},
		{"n1", `{"type":"write","key":"sync","value":1}`, "write_ok"},
		{"n1", `{"type":"read","key":"sum"}`, "read_ok"},
	} {
		if got := ask(t, s, "seq-kv", step[0], step[1]); got.Type != step[2] {
			t.Errorf("%s got %+v for %s", step[0], got, step[1])
		}
	}
}

func TestAMessageFromAPeerHasOneID(t *testing.T) {
	const want = `{"id":7,"src":"c1","dest":"n1","body":{"id":"kept"}}`
	for _, line := range [][]byte{[]byte(` {"src":"c1","dest":"n1","body":{"id":"kept"}}`), withoutID([]byte(`{"src":"c1","id":null,"dest":"n1","body":{"id":"kept"}}`))} {
		if got := string(withID(line, 7)); got != want {
			t.Errorf("got %s", got)
		}
	}
}

func TestTopologies(t *testing.T) {
	for topology, want := range map[string]string{
		"grid": "n1 n3, n0 n2 n4, n1, n0 n4, n1 n3", "line": "n1, n0 n2, n1 n3, n2 n4, n3",
		"tree": "n1 n2, n0 n3 n4, n0, n1, n1", "tree2": "n1 n2, n0 n3 n4, n0, n1, n1", "tree4": "n1 n2 n3 n4, n0, n0, n0, n0", "total": "n1 n2, n0 n2, n0 n1",
	} {
		lists := map[string][]string{}
		for i, list := range strings.Split(want, ",") {
			lists[fmt.Sprint("n", i)] = strings.Fields(list)
		}
		if got := neighbours(topology, len(lists)); !reflect.DeepEqual(got, lists) {
			t.Errorf("%s is %v, want %v", topology, got, lists)
		}
	}
}

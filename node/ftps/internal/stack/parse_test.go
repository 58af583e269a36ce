package stack

import (
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// mine is sv+ot under another name, with each pair of texts replaced.
func mine(pairs ...string) string {
	return strings.NewReplacer(append(pairs, `"sv+ot"`, `"mine"`)...).Replace(totalOrderXML)
}

func TestBuiltInStacks(t *testing.T) {
	for name, total := range map[string]bool{"sv": false, " SV+OT ": true} {
		if s, err := Named(name); err != nil || s.Total != total || !s.LoopBack {
			t.Errorf("%q is %+v (%v)", name, s, err)
		}
	}
	if _, err := Named("servers"); err == nil {
		t.Error("a topic can have the servers' stack")
	}
}

func TestAFileSetsWhatItSays(t *testing.T) {
	got, err := Parse(mine(`<layer name="LoopBack"/>`, "", "4MiB", "64 KiB", "30s", "1.5s", "60KiB", "0"))
	if want := (Stack{Name: "mine", layers: TotalOrder().layers, Total: true, Window: 64 << 10, EvictAfter: 1500 * time.Millisecond}); err != nil || got != want {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
}

func TestSpellingsOfOneFile(t *testing.T) {
	want, _ := Named("sv+ot")
	want.Name = "mine"
	for name, text := range map[string]string{
		"CRLF":              mine("\n", "\r\n"),
		"declaration":       `<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE qos>` + mine(),
		"namespaces":        mine("<qos ", `<qos xmlns="urn:q" xmlns:x="urn:x" x:note="n" `),
		"end tags":          mine("/>", "></layer>"),
		"the paper's names": mine(`"VSync"`, `"SyncLayer"`, `"Stable"`, `"StableLayer"`, `"Heal"`, `" heal "`),
		"defaults":          mine(` window="4MiB" evict-after="30s"`, "", ` batch="60KiB"`, ""),
	} {
		if got, err := Parse(text); err != nil || got != want {
			t.Errorf("%s: got %+v (%v)", name, got, err)
		}
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	for want, text := range map[string]string{
		`line 10: unknown layer "Heel": did you mean "Heal"?`: mine(`"Heal"`, `"Heel"`),
		"line 11: layer Heal relies on Inter":                 mine(`"Heal"`, `"Inter"`, `"Inter"`, `"Heal"`),
		"line 11: layer Heal is listed twice":                 mine(`"Inter"`, `"Heal"`),
		"layer Causal: TotalSequencer already orders":         mine(`"LoopBack"`, `"Causal"`),
		"layer Causal relies on LoopBack":                     mine(`"TotalSequencer"`, `"LoopBack"`, `"LoopBack"`, `"Causal"`),
		`"sv+causal" belongs to a built-in QoS`:               mine(`"sv+ot"`, `"sv+causal"`),
		"layer Suspect is missing":                            mine(`<layer name="Suspect"/>`, ""),
		"layer Uniform is for servers only":                   mine(`"TotalSequencer"`, `"Uniform"`),
		`unknown layer ""`:                                    mine(` name="Heal"`, ""),
		`layer Stable: unknown setting "windows"`:             mine("window=", "windows="),
		`layer Heal: unknown setting "batch"`:                 mine(`"Heal"`, `"Heal" batch="1"`),
		"layer Stable: window is given twice":                 mine("evict-after=", "window="),
		`window: "17MiB" is not from 1 KiB to 16384 KiB`:      mine("4MiB", "17MiB"),
		`batch: "1MiB" is not from 0 KiB to 512 KiB`:          mine("60KiB", "1MiB"),
		`evict-after: "1ms" is not from 10ms`:                 mine("30s", "1ms"),
		`evict-after: "30"`:                                   mine("30s", "30"),
		`unknown attribute of <qos> "title"`:                  mine("<qos name", "<qos title"),
		"<qos> needs a name of 1 to 64":                       mine(`"sv+ot"`, `"`+strings.Repeat("n", 65)+`"`),
		`"sv" belongs to a built-in QoS`:                      mine(`"sv+ot"`, `"SV"`),
		"unexpected <qos>: a file holds one":                  mine() + mine(),
		"unexpected <Heal>":                                   mine(`<layer name="Heal"/>`, "<Heal/>"),
		`unexpected text "Heal"`:                              mine(`<layer name="Heal"/>`, "Heal"),
		"line 18: unexpected EOF":                             mine("</qos>", ""),
		"there is no <qos> element":                           "",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// FuzzParse checks that the servers would take whatever a file may say.
func FuzzParse(f *testing.F) {
	f.Add(mine())
	f.Add(viewSynchronyXML)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if err != nil {
			return
		}
		var coder wire.Coder
		var received Stack
		if !coder.Decode(coder.Encode(nil, &parsed), &received) || received != parsed {
			t.Errorf("%+v reached the servers as %+v", parsed, received)
		}
	})
}

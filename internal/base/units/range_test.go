package units

import (
	"strings"
	"testing"
)

func valuesOf(text string) (string, error) {
	r, err := ParseRange(text)
	if err != nil {
		return "", err
	}
	values, err := r.Values(100)
	return strings.Join(values, " "), err
}

func TestRanges(t *testing.T) {
	for text, want := range map[string]string{
		"5..8":                       "5 6 7 8",
		"5..17:5":                    "5 10 15",
		"0%..0.3%:0.1%":              "0% 0.1% 0.2% 0.3%",
		"0..0.9 % : 0.3 %":           "0% 0.3% 0.6% 0.9%",
		"0.1..0.7:0.2":               "0.1 0.3 0.5 0.7",
		"500us..1.5ms:0.5ms":         "500us 1000us 1500us",
		"30s..1m:15s":                "30s 45s 60s",
		"500kbit..1.5Mbit/s:500kbit": "500kbit 1000kbit 1500kbit",
		"512B..1KiB:256B":            "512B 768B 1024B",
		"1kB..2KiB:1KiB":             "1kB 2.024kB",
		"1x..3x:1x":                  "1x 2x 3x",
		"-1..1":                      "-1 0 1",
		"1e3..2e3:500":               "1000 1500 2000",
	} {
		got, err := valuesOf(text)
		if got != want {
			t.Errorf("%s: got %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestBadRanges(t *testing.T) {
	for text, want := range map[string]string{
		"0%..5%":        "needs a step, as in 0%..5%:1%",
		"0.0..1.0":      "needs a step",
		"1..5ms:1ms":    "a unit on each",
		"0%..5%:1":      "a unit on each",
		"1ms..5mbit:1s": "mixes the units ms and mbit and s",
		"5..1":          "must increase",
		"1..5:0":        "must increase",
		"1..1e99":       "limit of 100 values",
		"1...5:x":       "is not a range",
		"../graph":      "is not a range",
	} {
		_, err := valuesOf(text)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

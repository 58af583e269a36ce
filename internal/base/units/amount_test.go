package units

import (
	"strings"
	"testing"
)

func checkParser[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad map[string]string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range bad {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, %v; want an error with %q", text, got, err, want)
		}
	}
}

func TestParseShare(t *testing.T) {
	checkParser(t, ParseShare,
		map[string]float64{"0": 0, "0%": 0, "1%": 0.01, " 0.7 % ": 0.007, "100%": 1, "0.01": 0.01, "1e-4": 0.0001, "0.001%": 0.00001},
		map[string]string{
			"1": "1% or all", "1.0": "1% or all", "5": "write 5%", "101%": "above 100%", "-1%": "not a share",
			"": "not a share", "nan": "not a share", "inf%": "not a share", "1,5%": "not a share", "1%%": "not a share", "1 5%": "not a share",
		})
}

func TestParseRate(t *testing.T) {
	checkParser(t, ParseRate,
		map[string]int64{"0": 0, "100mbit": 100e6, "1.5 Gbit/s": 1.5e9, "64kbps": 64e3, "10Mb/s": 10e6, "9600bit": 9600},
		map[string]string{
			"100": "no unit", "10MB/s": "in bytes", "10MBps": "in bytes", "10mb": "not a rate", "10m": "not a rate",
			"-1mbit": "not a rate", "0.1bit": "less than one", "1e30gbit": "too large", "fast": "not a rate",
		})
}

func TestParseBytes(t *testing.T) {
	checkParser(t, ParseBytes,
		map[string]int{"0": 0, "1500": 1500, "128B": 128, "64kB": 64000, "64 KiB": 65536, "1.5MiB": 3 << 19, "2k": 2000, "10 bytes": 10},
		map[string]string{"": "not a size", "-1": "not a size", "1xb": "not a size", "1kbit": "not a size", "0x10": "not a size", "1e30": "too large"})
}

package cli

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/reports/page"
)

// plotFlags are the flags that shape the files of --plots.
type plotFlags struct {
	size    string
	noTitle bool
	renames []string
}

func (f plotFlags) given() bool { return f.size != "" || f.noTitle || len(f.renames) > 0 }

func (f plotFlags) options() (o page.Options, err error) {
	o.NoTitle, o.Rename = f.noTitle, map[string]string{}
	for _, text := range f.renames {
		// A series may be named nodes=5, so only the last sign separates.
		at := strings.LastIndexByte(text, '=')
		if at <= 0 || strings.TrimSpace(text[at+1:]) == "" {
			return o, fmt.Errorf("--rename %.60q is not OLD=NEW: write it like 'tcp=TCP Reno'", text)
		}
		o.Rename[strings.TrimSpace(text[:at])] = strings.TrimSpace(text[at+1:])
	}
	if f.size != "" {
		o.Width, o.Height, err = parsePlotSize(f.size)
	}
	return o, err
}

// parsePlotSize reads 8.5x6cm or 8.5cmx6cm, and returns points.
func parsePlotSize(text string) (width, height float64, err error) {
	points := map[string]float64{"pt": 1, "in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4}
	parts := regexp.MustCompile(`^(\d*\.?\d+)(pt|in|cm|mm)?[x×](\d*\.?\d+)(pt|in|cm|mm)$`).FindStringSubmatch(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if parts != nil {
		if parts[2] == "" {
			parts[2] = parts[4]
		}
		// The pattern admits only numbers, and one too large reads as infinite.
		width, _ = strconv.ParseFloat(parts[1], 64)
		height, _ = strconv.ParseFloat(parts[3], 64)
		width, height = width*points[parts[2]], height*points[parts[4]]
	}
	if width == 0 || height == 0 {
		return 0, 0, fmt.Errorf("--plot-size %.60q is not a width and a height in cm, mm, in or pt: write it like 8.5x6cm", text)
	}
	return width, height, nil
}

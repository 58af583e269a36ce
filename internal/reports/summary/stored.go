package summary

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// storedMetrics describes each field of a result that has a figure tag.
func storedMetrics() []description { return figuresOf(reflect.TypeFor[reports.Result](), nil, "") }

// figuresOf walks a struct that lies at index in a result, and under prefix in its JSON.
func figuresOf(part reflect.Type, index []int, prefix string) []description {
	var all []description
	for field := range part.Fields() {
		field.Index = slices.Concat(index, field.Index)
		if field.Type.Kind() == reflect.Pointer {
			field.Type = field.Type.Elem()
		}
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Tag.Get("figure") != "":
			all = append(all, describeField(field, prefix, key))
		case field.Type.Kind() != reflect.Struct:
		case field.Anonymous:
			all = append(all, figuresOf(field.Type, field.Index, prefix)...)
		default:
			all = append(all, figuresOf(field.Type, field.Index, prefix+key+".")...)
		}
	}
	return all
}

func describeField(field reflect.StructField, prefix, key string) description {
	words := strings.Split(field.Tag.Get("figure"), ",")
	d := description{
		metric: Metric{name: words[0]}, key: cmp.Or(field.Tag.Get("column"), key), unit: Plain,
		table: field.Tag.Get("table"), help: field.Tag.Get("help"), storedAs: prefix + key,
	}
	switch {
	case field.Type == reflect.TypeFor[time.Duration]():
		d.unit = Seconds
	case field.Type.Kind() != reflect.Float64:
		d.unit = Count
	}
	zeroIsAbsent := false
	for _, option := range words[1:] {
		switch option {
		case "higher":
			d.higherIsBetter = true
		case "neutral":
			d.undirected = true
		case "context":
			d.explains = true
		case "ranked":
			d.timeout = ranksWorst
		case "anyway":
			d.timeout = measuredAnyway
		case "always":
			d.scope = everyCell
		case "faults":
			d.scope = cellsWithFaults
		case "per-second":
			d.unit = PerSecond
		case "bits":
			d.unit = BitRate
		case "share":
			d.unit = Share
		case "total":
			d.totalled = true
		case "nonzero":
			zeroIsAbsent = true
		default:
			panic("the figure " + field.Name + " has the unknown option " + option)
		}
	}
	d.read = func(t *reports.Trial) (float64, bool) {
		value, ok := readField(t, field.Index, d.unit)
		return value, ok && (value != 0 || !zeroIsAbsent)
	}
	return d
}

// readField is not ok if the field, or a part on the way to it, is nil.
func readField(t *reports.Trial, index []int, unit Unit) (value float64, ok bool) {
	field, err := reflect.ValueOf(&t.Result).Elem().FieldByIndexErr(index)
	field = reflect.Indirect(field)
	switch {
	case err != nil || !field.IsValid():
		return 0, false
	case field.CanFloat():
		return field.Float(), true
	case unit == Seconds:
		return time.Duration(field.Int()).Seconds(), true
	default:
		return float64(field.Int()), true
	}
}

// InTable lists the metrics that are declared for one of the default tables. It shows
// the medians of some, and the sums over all trials of the others.
func InTable(name string) (medians, totals []Metric) {
	for _, d := range descriptions() {
		switch {
		case d.table != name:
		case d.totalled:
			totals = append(totals, d.metric)
		default:
			medians = append(medians, d.metric)
		}
	}
	return medians, totals
}

// Stored is the metric as a trial holds it, in the unit of result files. Unlike
// [Metric.Of], it gives no rank to a trial that failed.
func (m Metric) Stored(t *reports.Trial) (value float64, ok bool) {
	d := m.describe()
	value, ok = d.read(t)
	return float64(d.unit.Stored(value)), ok && finite(value) && !withholds(t, m)
}

package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/network/link"
)

// isStored says that a value belongs to a run that has started already. Resuming
// refuses any value that differs from the folder's.
func (r *resolver) isStored(v value) bool {
	return v.source != nil && v.source.isManifest || r.resumed != nil
}

// refuseIfNew returns a doubt about a value. A stored run keeps the meaning that it
// had, so there the doubt is only a warning.
func (r *resolver) refuseIfNew(v value, doubt error) error {
	if doubt == nil || !r.isStored(v) {
		return doubt
	}
	r.warnf("the stored run keeps its meaning, but a new one would be refused: %v", v.wrap(doubt))
	return nil
}

// checkSpellings refuses each value that has two likely meanings.
func (r *resolver) checkSpellings() error {
	layers := []layer{r.flags, r.file}
	for _, named := range r.networks {
		layers = append(layers, named.layer)
	}
	for i := 0; i < len(layers); i++ {
		l := layers[i]
		for _, o := range slices.Concat(l.links, l.edges) {
			layers = append(layers, o.layer)
		}
		for _, key := range slices.Sorted(maps.Keys(l.values)) {
			if err := r.checkList(key, l.values[key], linkQuantity(key)); err != nil {
				return err
			}
		}
		for _, key := range slices.Sorted(maps.Keys(l.params)) {
			if err := r.checkList(key, l.params[key], r.paramQuantity(key)); err != nil {
				return err
			}
		}
	}
	return nil
}

// A quantity is a kind of value that has ambiguous spellings of its own.
type quantity int

const (
	other quantity = iota
	share
	rate
	fraction
)

// quantityOf tells what a setting takes from how it spells a sample.
func quantityOf(spell func(string) (string, error)) quantity {
	for _, sample := range []struct {
		text, spelt string
		quantity
	}{{"0.5", "50%", share}, {"0.5", "0.5", fraction}, {"1.5", "1.5", fraction}, {"1000kbit", "1mbit", rate}} {
		spelt, err := spell(sample.text)
		if err == nil && spelt == sample.spelt {
			return sample.quantity
		}
	}
	return other
}

func linkQuantity(key string) quantity {
	setting, known := link.Find(key)
	if !known || key == traceKey {
		return other
	}
	return quantityOf(func(text string) (string, error) {
		record, err := setting.With(link.Record{}, text)
		return setting.Of(record).Text, err
	})
}

func (r *resolver) paramQuantity(key string) (q quantity) {
	for _, o := range r.owners() {
		for _, p := range o.params {
			if p.Name == key && p.Parse != nil {
				q = cmp.Or(q, quantityOf(p.Parse))
			}
		}
	}
	return q
}

func (r *resolver) checkList(key string, values []value, q quantity) error {
	for _, run := range gluedRuns(values) {
		if err := r.refuseIfNew(run[0], commaDoubt(key, run, q == fraction || q == share)); err != nil {
			return run[0].wrap(err)
		}
	}
	for _, v := range values {
		if err := r.refuseIfNew(v, q.doubt(v.text)); err != nil {
			return v.wrap(err)
		}
	}
	return nil
}

// checkFaultSpellings looks at the fault's text, since its settings are in lower case.
func (r *resolver) checkFaultSpellings(f fault.Fault, v value) error {
	for _, s := range f.Settings {
		written := regexp.MustCompile(`(?i)= ?(` + regexp.QuoteMeta(s.Value) + `)`).FindStringSubmatch(f.Text)
		if written == nil {
			continue
		}
		if err := r.refuseIfNew(v, linkQuantity(s.Key).doubt(written[1])); err != nil {
			return v.wrap(fmt.Errorf("fault %q: %s: %w", f.Text, s.Key, err))
		}
	}
	return nil
}

var (
	lowerCaseBps = lazyPattern(`^([\d.e+]+) ?([kmgt]?)bps$`)
	capitalB     = lazyPattern(`B(?i:ps|/s)$`)
)

func (q quantity) doubt(text string) error {
	switch q {
	case share:
		amount, err := units.ParseShare(text)
		if err == nil && amount > 0 && !strings.Contains(text, "%") {
			return fmt.Errorf("%q could mean %[1]s%% or %[2]s%%: write one of these", text, tidyNumber(100*amount))
		}
	case rate:
		match := lowerCaseBps().FindStringSubmatch(text)
		if match != nil {
			number, _ := strconv.ParseFloat(match[1], 64)
			return fmt.Errorf("%q could mean bits or, as in tc, bytes: write %s%sbit or %s%[3]sbit", text, match[1], match[2], tidyNumber(8*number))
		}
		if capitalB().MatchString(text) {
			return fmt.Errorf("%q is in bytes: write bits a second, like 100mbit", text)
		}
	}
	return nil
}

func tidyNumber(n float64) string { return strconv.FormatFloat(n, 'g', 12, 64) }

package summary

import (
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/network/link"
)

const overridesName = "overrides"

// edgeSettings makes settings such as left-right.aqm of a graph's overrides, so that each can be an axis of its own.
func edgeSettings(overrides string) (settings []Setting) {
	var names, others []string
	for entry := range strings.SplitSeq(overrides, "; ") {
		some := settingsOfEntry(entry)
		if some == nil || slices.ContainsFunc(some, func(s Setting) bool { return slices.Contains(names, s.Name) }) {
			others = append(others, entry)
			continue
		}
		for _, s := range some {
			settings, names = append(settings, s), append(names, s.Name)
		}
	}
	rest := word(overridesName, strings.Join(others, "; "), OfLink)
	if names != nil {
		// The names tell apart two cells that set different things. Otherwise, an unset setting stays hidden.
		rest.Text = strings.Join(slices.Concat(others, names), "; ")
	}
	return append(settings, rest)
}

// settingsOfEntry undoes [link.DescribeEntry], and writes the ends as a fault does. It is nil for any other text.
func settingsOfEntry(entry string) (settings []Setting) {
	ends, pairs, _ := strings.Cut(entry, " ")
	ends = strings.NewReplacer("<->", "-", "->", ">").Replace(ends)
	for pair := range strings.FieldsSeq(pairs) {
		key, text, _ := strings.Cut(pair, "=")
		declared, known := link.Find(key)
		if !known {
			return nil
		}
		record, err := declared.With(link.Record{}, text)
		if err != nil {
			return nil
		}
		v := declared.Of(record)
		v.Unset = false // It replaces what the edge would have had.
		settings = append(settings, linkSetting(ends+"."+key, v))
	}
	return settings
}

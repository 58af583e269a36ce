package scenario

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

// fileTexts holds the text of each file that a scenario names, for its manifest.
type fileTexts map[string]string

func (s fileTexts) read(v value, limit int64) (string, error) {
	text, embedded := cmp.Or(v.source, &source{}).embedded[v.text]
	if !embedded {
		var err error
		if text, err = textfile.Read(v.path(), limit); err != nil {
			return "", err
		}
	}
	if earlier, seen := s[v.text]; seen && earlier != text {
		return "", fmt.Errorf("two different files are both called %s", v.text)
	}
	s[v.text] = text
	return text, nil
}

// EditedFiles names the files whose text differs from that in an earlier [Scenario.Record].
func (s *Scenario) EditedFiles(earlier json.RawMessage) []string {
	var stored struct{ Files fileTexts }
	_ = json.Unmarshal(earlier, &stored) // the comparison of whole scenarios reports a damaged one
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.files)), func(name string) bool {
		text, named := stored.Files[name]
		return !named || text == s.files[name]
	})
}

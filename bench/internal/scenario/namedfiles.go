package scenario

import (
	"cmp"
	"fmt"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

// maxNamedBytes leaves room for escapes, so that the manifest can be read again.
const maxNamedBytes = maxManifestBytes / 2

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
	total := 0
	for _, text := range s {
		total += len(text)
	}
	if total > maxNamedBytes {
		return "", fmt.Errorf("with %s, the files of this scenario have more than the limit of %d MiB: split the sweep", v.text, maxNamedBytes>>20)
	}
	return text, nil
}

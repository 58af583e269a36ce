// Package textfile reads the text files that users write.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns a file's text as UTF-8, with no byte order mark and lines that end
// in \n. It refuses a file of more than limit bytes, and one that is neither
// UTF-8 nor UTF-16 with a byte order mark.
func Read(path string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(raw)) > limit {
		return "", fmt.Errorf("%s is larger than the limit of %d KiB", path, limit>>10)
	}
	switch {
	case bytes.HasPrefix(raw, []byte("PK\x03\x04")):
		return "", fmt.Errorf("%s is a workbook or another ZIP archive, and not text: save the sheet as CSV, or unpack the file", path)
	case bytes.HasPrefix(raw, []byte("\x1f\x8b")):
		return "", fmt.Errorf("%s is compressed with gzip: unpack it with gunzip", path)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	for i, line := range strings.Split(text, "\n") {
		// UTF-16 without a byte order mark is valid UTF-8, with a zero in every other byte.
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", fmt.Errorf("%s is not UTF-8 text (line %d): save it as UTF-8", path, i+1)
		}
	}
	return text, nil
}

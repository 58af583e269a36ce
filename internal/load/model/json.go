package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/node"
)

// NodeName counts from n0, as Maelstrom does. Many nodes rely on that.
func NodeName(id node.ID) string { return "n" + strconv.Itoa(int(id)-1) }

// DescribeNode gives both of a node's names, since faults and logs use its number.
func DescribeNode(id node.ID) string { return fmt.Sprintf("%s (node %d)", NodeName(id), id) }

// JSON is a key or a value, as JSON text. It is empty where a request has none.
type JSON string

const null = "null"

// Number spells a whole number.
func Number(n int) JSON { return JSON(strconv.Itoa(n)) }

// MarshalJSON implements [json.Marshaler].
func (j JSON) MarshalJSON() ([]byte, error) { return []byte(j), nil }

// UnmarshalJSON implements [json.Unmarshaler].
func (j *JSON) UnmarshalJSON(text []byte) error {
	*j = JSON(text)
	return nil
}

// number reads a key or a delta of a request. The key of a log is in quotes.
func (j JSON) number() int {
	n, _ := strconv.Atoi(strings.Trim(string(j), `"`))
	return n
}

// Fields is a whole body.
type Fields map[string]json.RawMessage

// Kind is the type of the body.
func (f Fields) Kind() (kind string) {
	_ = json.Unmarshal(f["type"], &kind) // Anything but text is no type.
	return kind
}

// WholeNumber also takes 3.0, which is how some languages print 3.
func WholeNumber(value json.RawMessage) (int, bool) {
	exact, err := strconv.Atoi(string(value))
	if err == nil {
		return exact, true
	}
	number, err := strconv.ParseFloat(string(value), 64)
	if err != nil || number < -1<<53 || number > 1<<53 || number != float64(int(number)) {
		return 0, false
	}
	return int(number), true
}

// Canonical spells equal JSON values alike, whatever their spaces and their order of keys.
func Canonical(value json.RawMessage) string {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var decoded any
	_ = decoder.Decode(&decoded) // The message around it was valid, and an absent value is null.
	return string(Encode(decoded))
}

// Encode makes one line of JSON, without its newline.
func Encode[T any](value T) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	// Escapes could make a message outgrow its limit.
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(encoded.Bytes(), []byte("\n"))
}

// Excerpt quotes the start of what a node printed, without its control characters.
func Excerpt(text []byte) string { return fmt.Sprintf("%#q", clip(text)) }

func clip(text []byte) string {
	const longest = 200
	if len(text) <= longest {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:longest]), "") + "..."
}

// The error codes of the protocol that services and checks use.
const (
	CodeNotSupported       = 10
	CodeMalformedRequest   = 12
	CodeKeyDoesNotExist    = 20
	CodePreconditionFailed = 22
)

// isDefinite says that an error code rules out that the operation took effect.
func isDefinite(code int) bool {
	return slices.Contains([]int{1, 10, 11, 12, 14, 20, 21, 22, 30}, code)
}

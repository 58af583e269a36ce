package model

import (
	"bytes"
	"strconv"

	"github.com/lossybench/lossybench/internal/base/seed"
)

const (
	// ellipsis stands for the letters of a value that came back intact.
	ellipsis = "…"
	// fillerShifts is how many different runs of letters there are.
	fillerShifts = 4096
)

// values spells the numbers that clients write. With a size, 17 is a string such as
// "17-kqzvb", and a history keeps only "17…".
type values struct {
	size int
	// filler is random, so that a store cannot compress it away.
	filler []byte
}

func newValues(size int) values {
	if size == 0 {
		return values{}
	}
	v, random := values{size, make([]byte, size+fillerShifts)}, seed.Rand(0, "filler")
	for i := range v.filler {
		v.filler[i] = byte('a' + random.IntN(26))
	}
	return v
}

func (v values) letters(number, digits int) []byte {
	return v.filler[number%fillerShifts:][:v.size-digits-1]
}

func (v values) text(number int) string {
	digits := strconv.Itoa(number)
	return digits + "-" + string(v.letters(number, len(digits)))
}

func (v values) of(number int) JSON {
	if v.size == 0 {
		return Number(number)
	}
	return JSON(`"` + v.text(number) + `"`)
}

// shorten leaves a damaged value as it is, so that no check takes it for one that was written.
func (v values) shorten(text []byte) []byte {
	if v.size == 0 {
		return text
	}
	pieces := bytes.Split(text, []byte(`"`))
	for i, piece := range pieces {
		digits, letters, _ := bytes.Cut(piece, []byte("-"))
		number, err := strconv.ParseUint(string(digits), 10, 40)
		if err == nil && len(piece) == v.size && len(digits) < v.size && bytes.Equal(letters, v.letters(int(number), len(digits))) {
			pieces[i] = []byte(string(digits) + ellipsis)
		}
	}
	return bytes.Join(pieces, []byte(`"`))
}

func (v values) shortenRequest(r *Request) {
	if v.size == 0 {
		return
	}
	r.Echo = string(v.shorten([]byte(r.Echo)))
	fields := []*JSON{&r.Message, &r.Element, &r.Value, &r.From, &r.To, &r.Msg}
	for i := range r.Txn {
		fields = append(fields, &r.Txn[i].Value)
	}
	for _, field := range fields {
		*field = JSON(v.shorten([]byte(*field)))
	}
}

// number reads a value that has been shortened.
func (v values) number(text []byte) (int, bool) {
	if v.size > 0 {
		digits, intact := bytes.CutSuffix(text, []byte(ellipsis+`"`))
		if !intact || len(digits) == 0 {
			return 0, false
		}
		text = digits[1:]
	}
	number, whole := WholeNumber(text)
	return number, whole && number >= 0
}

// written reads a value of a request.
func (v values) written(value JSON) int {
	number, _ := v.number([]byte(value))
	return number
}

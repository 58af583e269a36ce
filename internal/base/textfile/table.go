package textfile

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Separators may part the cells of a table. An earlier one is the likelier, since
// cells hold spaces and decimal commas more often than semicolons or tabs.
const Separators = "\t;, "

// A Row is a line of a table that is not blank.
type Row struct {
	Line  int
	Cells []string
}

// A Table is a text of separated values.
type Table struct {
	Separator rune
	// Rows have tidy cells. They lack the blank columns on the left.
	Rows []Row
	// Comments are the lines that start with # or %. Each is one cell.
	Comments []Row
}

// ReadTable splits a text at the first of [Separators] that parts at least half as many lines as any other.
func ReadTable(text string) Table {
	var t Table
	lines := strings.Split(text, "\n")
	parted, most := map[rune]int{}, 0
	for i, line := range lines {
		line = strings.Trim(line, Separators+`"`) // A spreadsheet pads a comment, and may quote it.
		if isComment(line) {
			t.Comments = append(t.Comments, Row{i + 1, []string{line}})
			lines[i] = ""
			continue
		}
		for _, separator := range Separators {
			if strings.ContainsRune(line, separator) {
				parted[separator]++
				most = max(most, parted[separator])
			}
		}
	}
	for _, t.Separator = range Separators {
		if 2*parted[t.Separator] >= most {
			break
		}
	}
	t.Rows = split(strings.Join(lines, "\n"), t.Separator)
	return t
}

// isComment is false for a spreadsheet's #REF!, and for a header whose first column is called #.
func isComment(line string) bool {
	first := line[:strings.IndexAny(line+" ", Separators)]
	isHeader := strings.HasPrefix(line, "#,") || strings.HasPrefix(line, "#;")
	return strings.HasPrefix(line, "%") || strings.HasPrefix(line, "#") && !IsMissing(first) && !isHeader
}

func split(text string, separator rune) []Row {
	if separator == ' ' {
		text = strings.NewReplacer("\t", " ", "\u00a0", " ").Replace(text)
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t'
	var rows []Row
	margin := len(text)
	for {
		// With lazy quotes and any number of fields, the only error is the end.
		cells, err := reader.Read()
		if err != nil {
			break
		}
		for i := range cells {
			cells[i] = Tidy(cells[i])
		}
		first := slices.IndexFunc(cells, func(cell string) bool { return cell != "" })
		if first >= 0 {
			line, _ := reader.FieldPos(0)
			rows = append(rows, Row{line, cells})
			margin = min(margin, first)
		}
	}
	for i := range rows {
		rows[i].Cells = rows[i].Cells[margin:]
	}
	return rows
}

// Tidy makes each run of white space one space, trims it, and gives each accented letter one spelling.
func Tidy(text string) string { return norm.NFC.String(strings.Join(strings.Fields(text), " ")) }

// Cell is empty beyond the end of the row.
func (r Row) Cell(column int) string {
	if column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// Filled leaves out the empty cells at the end.
func (r Row) Filled() []string {
	cells := r.Cells
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// EndColumns finds the two columns of a header that name the ends of a link.
func (r Row) EndColumns() (from, to int, found bool) {
	from = slices.IndexFunc(r.Cells, func(cell string) bool {
		return HasWord(cell, "source", "src", "from", "origin", "sender", "node1", "vertex1", "u")
	})
	to = slices.IndexFunc(r.Cells, func(cell string) bool {
		return HasWord(cell, "destination", "dest", "dst", "to", "target", "receiver", "node2", "vertex2", "v")
	})
	return from, to, from >= 0 && to >= 0 && from != to
}

// Words splits a heading such as "src_region" or "AvgRTT" into lower-case words.
func Words(heading string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range heading {
		if unicode.IsLower(previous) && unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// HasWord says that one of the [Words] of a heading is among some words.
func HasWord(heading string, words ...string) bool {
	return slices.ContainsFunc(Words(heading), func(word string) bool { return slices.Contains(words, word) })
}

// IsMissing says that a cell which should hold a name holds a spreadsheet's error, or a mark for no value.
func IsMissing(cell string) bool {
	isError := strings.HasPrefix(cell, "#") && cell == strings.ToUpper(cell) && strings.ContainsAny(cell, "!?") && !strings.Contains(cell, " ")
	return isError || slices.Contains([]string{"", "-", "–", "—", "?", "n/a", "#n/a", "nan", "null"}, strings.ToLower(cell))
}

// Spellings keeps a table from making several things of Paris, PARIS and "Paris.".
type Spellings map[string]string

// Add refuses a name that differs from an earlier one only in its spelling.
func (s Spellings) Add(name string) error {
	plain := strings.Trim(strings.ToLower(norm.NFKC.String(name)), `.,;:*"'`)
	other, seen := s[plain]
	if seen && other != name {
		return fmt.Errorf("%.40q and %.40q differ only in case, width or punctuation: spell one name in one way, or rename one of two", other, name)
	}
	s[plain] = name
	return nil
}

package textfile

import (
	"regexp"
	"sync"
)

// A Format is a way of writing a table or a graph that shows in the text itself.
type Format string

// The formats that [FormatOf] knows, by the names that messages use.
const (
	Plain        Format = ""
	GraphML      Format = "GraphML"
	GEXF         Format = "GEXF"
	HTML         Format = "HTML"
	XML          Format = "XML"
	DOT          Format = "DOT"
	GML          Format = "GML"
	JSON         Format = "JSON"
	Pajek        Format = "Pajek"
	MatrixMarket Format = "Matrix Market"
	DIMACS       Format = "DIMACS"
	ASRelations  Format = "CAIDA's list of AS relationships"
	Markdown     Format = "a Markdown table"
	LaTeX        Format = "a LaTeX table"
)

type signature struct {
	format  Format
	pattern *regexp.Regexp
}

// The patterns are compiled on first use, since initialisers run in every node.
var signatures = sync.OnceValue(func() []signature {
	const (
		markup   = `\A\s*(?:<[?!](?s:.*?))?<`
		comments = `(?:\s|/\*(?s:.*?)\*/|(?://|#).*\n)*`
	)
	return []signature{
		{GraphML, regexp.MustCompile(markup + `(?:\w+:)?graphml\b`)},
		{GEXF, regexp.MustCompile(markup + `gexf\b`)},
		{HTML, regexp.MustCompile(`(?i)` + markup + `(?:html|table)\b`)},
		{XML, regexp.MustCompile(`\A\s*<\?xml`)},
		{DOT, regexp.MustCompile(`(?i)\A` + comments + `(?:strict\s+)?(?:di)?graph\b` + comments + `(?:"[^"]*"|[^\s{\[,;"]*)` + comments + `\{`)},
		{GML, regexp.MustCompile(`(?m)^\s*graph\s*\[`)},
		{JSON, regexp.MustCompile(`\A\s*(?:\{\s*"|\[\s*[\[{])`)},
		{Pajek, regexp.MustCompile(`(?im)^\*vertices\b`)},
		{MatrixMarket, regexp.MustCompile(`\A%%?MatrixMarket`)},
		{DIMACS, regexp.MustCompile(`(?m)^p (?:edge|col|sp) +\d+ +\d+`)},
		{ASRelations, regexp.MustCompile(`\A(?:\s|#.*\n)*\d+\|\d+\|(?:-1|0|1)\b`)},
		{Markdown, regexp.MustCompile(`(?m)^[ |]*:?-+:? *\| *:?-+[-:| ]*$`)},
		{LaTeX, regexp.MustCompile(`\\begin\{tabular`)},
	}
})

// FormatOf recognises a format from the start of a text. Lines of separated values are [Plain].
func FormatOf(text string) Format {
	const enough = 64 << 10
	for _, s := range signatures() {
		if s.pattern.MatchString(text[:min(len(text), enough)]) {
			return s.format
		}
	}
	return Plain
}

// ConvertMarkdown is advice for a [Markdown] table. It removes the rule, the left
// border and the marks of bold text and code. It writes tabs, since a cell may hold a comma.
const ConvertMarkdown = "convert it with: sed -E '/^[-:| ]*$/d; s/^ *[|]//; s/[*`]|__//g' FILE | tr '|' '\\t' > table.tsv"

package scenario

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// readCommand gives a string to the shell, and takes a list as it is.
func (d *Draft) readCommand(into *[]string, e entry) error {
	if e.shape != sequence {
		v, err := d.one(e.key, e.tree)
		*into = []string{"sh", "-c", v.text}
		return err
	}
	for _, item := range e.items {
		if item.shape != scalar {
			return lineErrorf(item.line, "command: each word must be text, so put this one in quotes")
		}
		*into = append(*into, item.text)
	}
	if len(*into) == 0 || (*into)[0] == "" {
		return lineErrorf(e.line, "command: the list must start with a program")
	}
	return nil
}

// readProbe reads ready, or one of holds. A listening port or a line of output cannot give a role up.
func (d *Draft) readProbe(section entry, ofReadiness bool) (p role.Probe, err error) {
	if section.shape == scalar && strings.EqualFold(section.text, "event") {
		return p, nil
	}
	readers := map[string]func(entry) error{
		"http": field(d, &p.URL, parseProbeURL), "url": field(d, &p.URL, parseProbeURL), "metric": field(d, &p.Metric, anyText),
		"command": func(e entry) error { return d.readCommand(&p.Command, e) },
	}
	choices := "url or command"
	if ofReadiness {
		readers["tcp"], readers["log"], choices = field(d, &p.Port, parsePort), field(d, &p.Log, parseRegex), "http, tcp, log or command"
	}
	if section.shape == mapping {
		err = readFields(section, section.key, readers)
	}
	given := len(section.entries)
	if p.Metric != "" {
		given--
	}
	if err == nil && p.Metric != "" && p.URL == "" {
		err = lineErrorf(section.line, "%s: metric needs the url of a Prometheus page", section.key)
	} else if err == nil && given != 1 {
		err = lineErrorf(section.line, "%s takes the word event, or exactly one of the keys %s", section.key, choices)
	}
	return p, err
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(strings.TrimPrefix(text, ":"), 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%.60q is not a port from 1 to 65535", text)
	}
	return int(port), nil
}

var probeURL = lazyPattern(`^(?:http://)?(?:localhost|127\.0\.0\.1)?:?(\d+)(/[[:graph:]]*)?$`)

func parseProbeURL(text string) (string, error) {
	match := probeURL().FindStringSubmatch(text)
	if match == nil {
		return "", fmt.Errorf("write %.60q as a port and a path, such as \":2379/health\". The probe asks its own node over plain HTTP; for anything else, use command", text)
	}
	port, err := parsePort(match[1])
	return fmt.Sprintf("http://localhost:%d%s", port, match[2]), err
}

func parseRegex(text string) (string, error) {
	_, err := regexp.Compile(text)
	return text, err
}

func parseFigureRegex(text string) (string, error) {
	pattern, err := regexp.Compile(text)
	if err == nil && pattern.NumSubexp() != 1 {
		err = fmt.Errorf("%.60q needs exactly one group in ( ), around the number; write other groups as (?: )", text)
	}
	return text, err
}

// readFigures keeps each name as it is written, so that it matches the program's events.
func (d *Draft) readFigures(r *role.Role, section entry) error {
	if _, err := section.keyed("figures"); err != nil {
		return err
	}
	for _, e := range section.entries {
		figure := role.Figure{Metric: node.Metric{Name: e.key}}
		var better, combine string
		if err := readFields(e, "the figure "+e.key, map[string]func(entry) error{
			"regex":   field(d, &figure.Regex, parseFigureRegex),
			"unit":    field(d, &figure.Unit, anyText),
			"better":  field(d, &better, oneOf("direction", []string{string(node.Higher), string(node.Lower)})),
			"combine": field(d, &combine, oneOf("way to combine", []string{string(role.Mean), string(role.Sum), string(role.Min), string(role.Max)})),
		}); err != nil {
			return err
		}
		figure.Better, figure.Combine = reports.Direction(better), cmp.Or(role.Combine(combine), role.Mean)
		r.Figures = append(r.Figures, figure)
	}
	return nil
}

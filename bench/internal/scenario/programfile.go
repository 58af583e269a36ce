package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/reports"
	"github.com/lossybench/lossybench/transport"
)

// The names under programs become parts of folder names and of environment variables.
var programName = lazyPattern(`^[a-z][a-z0-9-]{0,63}$`)

// A definition is one workload under programs.
type definition struct {
	name   value
	params []node.Param
	layout *program.Layout
	// dir is where the working directory was chosen.
	dir     value
	written *tree
}

// readFields gives each entry of a mapping to the reader of its key.
func readFields(section entry, what string, readers map[string]func(entry) error) error {
	entries, err := section.keyed(what)
	for _, e := range entries {
		read := readers[e.key]
		if read == nil {
			return lineErrorf(e.line, "%s: %v", what, suggest.Unknown("key", e.key, slices.Sorted(maps.Keys(readers))))
		}
		if err := read(e); err != nil {
			return err
		}
	}
	return err
}

// readNamed is readFields for a mapping whose keys the user chooses.
func readNamed(section entry, read func(entry) error) error {
	entries, err := section.keyed(section.key)
	for _, e := range entries {
		if !programName().MatchString(e.key) {
			return lineErrorf(e.line, "%s: the name %.70q must start with a letter, and have at most 64 letters, digits and hyphens", section.key, e.key)
		}
		if err := read(e); err != nil {
			return err
		}
	}
	return err
}

// field makes the reader of a single value.
func field[T any](d *Draft, into *T, parse func(string) (T, error)) func(entry) error {
	return func(e entry) error {
		v, err := d.one(e.key, e.tree)
		if err != nil {
			return err
		}
		if *into, err = parse(v.text); err != nil {
			return v.wrap(err)
		}
		return nil
	}
}

func anyText(text string) (string, error) { return text, nil }

func (d *Draft) readPrograms(section entry) error {
	if section.shape == mapping && len(section.entries) == 0 {
		return lineErrorf(section.line, "programs names no workload")
	}
	return readNamed(section, func(e entry) error {
		def := definition{name: d.valueAt("programs", &tree{line: e.line, text: e.key}), layout: &program.Layout{}, written: e.tree}
		def.dir = value{text: ".", where: def.name.where, source: d.source}
		if slices.Contains(transport.Names(), e.key) {
			return def.name.errorf("%s is the name of a transport: choose another name", e.key)
		}
		err := readFields(e, "the workload "+e.key, map[string]func(entry) error{
			"params": func(e entry) error { return readNamed(e, func(e entry) error { return d.readProgramParam(&def, e) }) },
			"roles":  func(e entry) error { return d.readRoles(def.layout, e) },
			"dir":    field(d, &def.dir.text, anyText),
		})
		if err == nil && len(def.layout.Roles) == 0 {
			err = def.name.errorf("%s needs roles, each with a command", e.key)
		}
		if err == nil {
			def.layout.Dir, err = filepath.Abs(def.dir.path())
		}
		d.programs = append(d.programs, def)
		return err
	})
}

func (d *Draft) readProgramParam(def *definition, e entry) error {
	v := d.valueAt(e.key, e.tree)
	if e.shape == sequence || e.shape == mapping {
		return v.errorf("params takes one default value: to try several values, list them under set")
	}
	for _, name := range transport.Names() {
		if transportOwner(name).declares(e.key) {
			return v.errorf("that is a parameter of %s: give its value under set, or choose another name", name)
		}
	}
	def.params = append(def.params, node.Param{Name: e.key, Default: v.text})
	return nil
}

func (d *Draft) readRoles(layout *program.Layout, section entry) error {
	lines := map[string]int{}
	err := readNamed(section, func(e entry) error {
		role, err := d.readRole(e)
		layout.Roles, lines[e.key] = append(layout.Roles, role), e.line
		return err
	})
	if err != nil {
		return err
	}
	if len(layout.Roles) > program.MaxNodes {
		return lineErrorf(section.line, "%d roles are more than the limit of %d", len(layout.Roles), program.MaxNodes)
	}
	if name, err := checkRoles(layout.Roles); err != nil {
		return lineErrorf(lines[name], "the role %s: %v", name, err)
	}
	if !slices.ContainsFunc(layout.Roles, func(role program.Role) bool { return role.EndsTrial }) {
		for i := range layout.Roles {
			layout.Roles[i].EndsTrial = true
		}
	}
	return nil
}

// checkRoles looks at how roles refer to each other, and names one that is wrong.
func checkRoles(roles []program.Role) (name string, err error) {
	var names []string
	for _, role := range roles {
		names = append(names, role.Name)
	}
	figures := map[string]program.Figure{}
	for _, role := range roles {
		for _, other := range role.After {
			if !slices.Contains(names, other) {
				return role.Name, fmt.Errorf("after: %w", suggest.Unknown("role", other, names))
			}
		}
		for held := range role.Holds {
			if slices.Contains(names, held) || fault.IsCommonWord(held) {
				return role.Name, fmt.Errorf("holds: %s already has a meaning in faults, so choose another name", held)
			}
		}
		for _, figure := range role.Figures {
			if other, twice := figures[figure.Name]; twice && (other.Metric != figure.Metric || other.Combine != figure.Combine) {
				return role.Name, fmt.Errorf("another role gives the figure %s a different unit, better or combine", figure.Name)
			}
			figures[figure.Name] = figure
		}
	}
	started := map[string]bool{}
	for waiting := slices.Clone(roles); len(waiting) > 0; {
		before := len(waiting)
		waiting = slices.DeleteFunc(waiting, func(role program.Role) bool {
			started[role.Name] = !slices.ContainsFunc(role.After, func(other string) bool { return !started[other] })
			return started[role.Name]
		})
		if len(waiting) == before {
			return waiting[0].Name, errors.New("it can never start, because the roles under after wait for each other in a circle")
		}
	}
	return "", nil
}

func (d *Draft) readRole(section entry) (program.Role, error) {
	role := program.Role{Name: section.key, Count: 1}
	if fault.IsCommonWord(role.Name) {
		return role, lineErrorf(section.line, "%s already has a meaning in faults, so choose another name for the role", role.Name)
	}
	err := readFields(section, "the role "+role.Name, map[string]func(entry) error{
		"count":      field(d, &role.Count, parseRoleCount),
		"command":    func(e entry) error { return d.readCommand(&role.Command, e) },
		"ends-trial": field(d, &role.EndsTrial, parseSwitch),
		"after": func(e entry) error {
			names, err := d.list(e)
			for _, name := range names {
				role.After = append(role.After, normalKey(name.text))
			}
			return err
		},
		"ready": func(e entry) error {
			probe, err := d.readProbe(e, true)
			role.Ready = &probe
			return err
		},
		"holds": func(e entry) error {
			return readNamed(e, func(e entry) error {
				probe, err := d.readProbe(e, false)
				put(&role.Holds, e.key, probe)
				return err
			})
		},
		"figures": func(e entry) error { return d.readFigures(&role, e) },
	})
	if err == nil && role.Command == nil {
		err = lineErrorf(section.line, "the role %s has no command", role.Name)
	}
	return role, err
}

func parseRoleCount(text string) (int, error) {
	if strings.EqualFold(text, "nodes") {
		return 0, nil
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 || count > program.MaxNodes {
		return 0, fmt.Errorf("%.60q is neither the word nodes nor a whole number from 1 to %d", text, program.MaxNodes)
	}
	return count, nil
}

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
func (d *Draft) readProbe(section entry, ofReadiness bool) (p program.Probe, err error) {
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
func (d *Draft) readFigures(role *program.Role, section entry) error {
	if _, err := section.keyed("figures"); err != nil {
		return err
	}
	for _, e := range section.entries {
		figure := program.Figure{Metric: node.Metric{Name: e.key}}
		var better, combine string
		if err := readFields(e, "the figure "+e.key, map[string]func(entry) error{
			"regex":   field(d, &figure.Regex, parseFigureRegex),
			"unit":    field(d, &figure.Unit, anyText),
			"better":  field(d, &better, oneOf("direction", []string{string(node.Higher), string(node.Lower)})),
			"combine": field(d, &combine, oneOf("way to combine", []string{string(program.Mean), string(program.Sum), string(program.Min), string(program.Max)})),
		}); err != nil {
			return err
		}
		figure.Better, figure.Combine = reports.Direction(better), cmp.Or(program.Combine(combine), program.Mean)
		role.Figures = append(role.Figures, figure)
	}
	return nil
}

package units

import (
	"fmt"
	"strings"
)

// ParseSwitch reads true or false, in any of YAML's words.
func ParseSwitch(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%.60q is neither true nor false", text)
}

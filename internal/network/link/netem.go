package link

import (
	"fmt"
	"slices"
	"strings"
)

// ExplainNetem answers a word of Linux's netem that is no setting here. For any other word it returns nil.
func ExplainNetem(word string) error {
	var advice string
	switch word {
	case "distribution":
		advice = "use jitter-shape, which is uniform, normal or pareto, together with jitter"
	case "corrupt":
		advice = "packets are never damaged here; a receiver discards a damaged packet, so add that share to loss"
	case "limit":
		advice = "use queue, which counts bytes and not packets, so netem's limit 100 is about queue 150kB"
	case "gemodel", "state":
		advice = "for losses in bursts, give the overall share as loss and the mean length of a burst as burst"
	case "correlation":
		advice = "no setting has a correlation; for losses in bursts, use loss with burst"
	case "gap":
		advice = "use reorder, which holds back a random share of the packets"
	case "slot":
		advice = "use rate-trace, whose file lists the times at which packets may pass"
	default:
		return nil
	}
	return fmt.Errorf("%s is an option of netem, and not of lossybench: %s (docs/network.md translates netem's options)", word, advice)
}

// refuseNetemValue is for netem's lists of arguments, such as "100ms 10ms", which must not be added up.
func refuseNetemValue(key, value string) error {
	words := strings.Fields(value)
	if len(words) < 2 || !slices.ContainsFunc(words[1:], startsWithDigit) {
		return nil
	}
	switch key {
	case "delay":
		return fmt.Errorf("%q is more than one time: give netem's second time as jitter, and its distribution as jitter-shape", value)
	case "loss":
		return fmt.Errorf("%q is more than one share: give the overall share as loss, and for losses in bursts, the mean length of a burst as burst", value)
	case "duplicate", "reorder":
		return fmt.Errorf("%q is more than one share: leave out netem's correlation and gap", value)
	}
	return nil
}

func startsWithDigit(text string) bool { return text != "" && text[0] >= '0' && text[0] <= '9' }

package model

import (
	"encoding/json"
	"strconv"
)

func newEchoes(s *source) Generator {
	return stateless(func(id int) Request {
		if s.values.size > 0 {
			return Request{Type: "echo", Echo: s.values.text(valueOf(id))}
		}
		return Request{Type: "echo", Echo: "Please echo " + strconv.Itoa(id)}
	})
}

func checkEcho(h *History) error {
	for _, op := range h.Operations {
		h.step()
		if op.Status != Succeeded {
			continue
		}
		var text string
		if json.Unmarshal(op.result, &text) != nil || text != op.Request.Echo {
			return violated([]*Operation{op}, "an echo differs from its request")
		}
	}
	return nil
}

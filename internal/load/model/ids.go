package model

func newIDRequests(*source) Generator {
	return stateless(func(int) Request { return Request{Type: "generate"} })
}

func checkUniqueIDs(h *History) error {
	first := map[string]*Operation{}
	for _, op := range h.Operations {
		h.step()
		if op.Status != Succeeded {
			continue
		}
		id := Canonical(op.result)
		if first[id] != nil {
			return violated([]*Operation{first[id], op}, "the id %s was handed out twice", Excerpt([]byte(id)))
		}
		first[id] = op
	}
	return nil
}

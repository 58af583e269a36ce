package scenario

import "errors"

func (r *resolver) setGraphFile(*network, value) error {
	return errors.New("the only graph with a name is dumbbell")
}

package keepawake

import "errors"

const supported = false

func spinOnEachCore() error { return errors.ErrUnsupported }

package fabric

import "time"

func newSystemPoller(now func() time.Duration, _ int) (poller, error) {
	return newPortablePoller(now), nil
}

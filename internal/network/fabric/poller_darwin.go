package fabric

import "time"

func newSystemPoller(now func() time.Duration) (poller, error) { return newPortablePoller(now), nil }

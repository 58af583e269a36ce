package pubsub

// Crash ends a client without a word to its groups.
func (c *Client) Crash() { c.halt() }

package transport

import "time"

const MaxQueued, DatagramHeader = maxQueued, datagramHeader

// ListenWith returns a Listen that has other timeouts.
func ListenWith(handshake, reach, giveUp time.Duration) func(Config) (*Endpoint, error) {
	return func(c Config) (*Endpoint, error) {
		return listen(c, timeouts{handshake: handshake, reach: reach, giveUp: giveUp})
	}
}

// Hello is what a dialler sends first.
func Hello(from Peer, incarnation int, life, serial uint64) []byte {
	return hello{from: from, incarnation: incarnation, life: life, serial: serial}.appendTo(nil)
}

// Declines says that an answer turns a dial down.
func Declines(answer []byte) bool { return answer[len(helloMagic)] == 1 }

// Held is the links and the memory that an endpoint holds for its peers.
func (e *Endpoint) Held() (links, inbox, reading int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.links), e.inbox.cost, int(e.reading.Load())
}

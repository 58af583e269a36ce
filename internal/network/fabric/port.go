package fabric

import (
	"slices"
	"time"
)

// A Device is the fabric's end of a node's network interface. [FileDevice] makes one.
type Device interface {
	// open has the poller name the node whenever it may have packets.
	open(node int, poller poller) error
	// read takes one turn's worth of packets to the fabric, and says whether there may be more.
	read(f *Fabric, from *port) (more bool)
	// write hands a frame to the node, and says whether there was room for it.
	write(fr frame) bool
	// flush sends on what write has kept, and says whether that was all of it.
	flush() (done bool)
	close()
}

// A port is an attached device.
type port struct {
	Device
	node     int
	detached bool
	// readable holds from the poller's word until the device has been read dry.
	readable      bool
	readableSince time.Duration
	// unflushed says that the port is in the fabric's list of that name.
	unflushed bool
	// run is empty outside [Fabric.release].
	run run
}

func (f *Fabric) write(p *port, fr frame) bool {
	if !p.unflushed {
		p.unflushed, f.unflushed = true, append(f.unflushed, p)
	}
	return p.write(fr)
}

func (f *Fabric) flush() {
	f.unflushed = slices.DeleteFunc(f.unflushed, func(p *port) bool {
		p.unflushed = !p.detached && !p.flush()
		return !p.unflushed
	})
}

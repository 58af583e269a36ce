package load

import (
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/store"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const syncTimer = wire.TickTimer + 1

// A modelledStore is a store that writes its history, on a disk that is a model:
// a write takes [Durability.SyncTime], and a crash before that undoes all of it.
type modelledStore struct {
	historyWriter
	config Config
	// store is nil until the disk is mounted, and mounting is the disk so far.
	store    *store.Store
	mounting []byte
	writing  storage.Update

	standing history.Standing
	// ends is by topic, and moved lists those that the next standing holds.
	ends  []int64
	moved []int
	// confirmed is the last entry that was confirmed, which heartbeats repeat.
	confirmed int
	changed   bool
}

func (m *modelledStore) Start(env node.Env) {
	m.env, m.ends = env, make([]int64, m.config.Topics+1)
	if env.Incarnation() == 0 {
		m.mount(storage.Image{})
	} else {
		m.write(&history.Mount{})
	}
}

func (m *modelledStore) Input(_ node.Env, data []byte) {
	var sector history.Sector
	if !m.coder.Decode(data, &sector) || m.store != nil {
		return
	}
	if m.mounting = append(m.mounting, sector.Data...); !sector.Last {
		return
	}
	var image storage.Image
	if !m.coder.Decode(m.mounting, &image) {
		panic("the checker sent a malformed disk")
	}
	m.mounting = nil
	m.mount(image)
}

func (m *modelledStore) mount(image storage.Image) {
	c := m.config
	s, err := store.New(store.Config{Timing: c.Timing, Configured: c.Stores, Stores: c.StoreIDs(), Retain: c.Retain}, m, image, m)
	if err != nil {
		m.Failed(err)
	}
	m.store = s
	s.Start(m.env)
	m.tell()
}

func (m *modelledStore) Receive(env node.Env, from node.ID, message node.Message) {
	if m.store != nil {
		m.store.Receive(env, from, message)
		m.tell()
	}
}

func (m *modelledStore) Timer(env node.Env, id node.TimerID) {
	if id == syncTimer {
		m.sync()
	} else {
		m.store.Timer(env, id)
	}
	m.tell()
}

func (m *modelledStore) PeerUp(env node.Env, peer node.ID) {
	if m.store != nil {
		m.store.PeerUp(env, peer)
	}
}

func (m *modelledStore) PeerDown(env node.Env, peer node.ID) {
	if m.store != nil {
		m.store.PeerDown(env, peer)
	}
}

func (m *modelledStore) Writable(env node.Env, peer node.ID) {
	if m.store != nil {
		m.store.Writable(env, peer)
	}
}

// Write implements [store.Disk].
func (m *modelledStore) Write(u storage.Update) {
	m.writing = u
	m.env.SetTimer(syncTimer, m.config.SyncTime)
}

func (m *modelledStore) sync() {
	if m.config.Restarts {
		for _, sector := range history.Sectors(m.coder.Encode(nil, &m.writing)) {
			m.write(&sector)
		}
	}
	synced := history.Synced{Records: len(m.writing.Records), Last: m.writing.From + len(m.writing.Records) - 1}
	for _, record := range m.writing.Records {
		synced.Bytes += len(record)
		if command, ok := store.CommandOf(record); ok && command.Action == durable.Publish {
			synced.Holdings = m.addHolding(synced.Holdings, &command)
		}
	}
	m.write(&synced)
	m.writing = storage.Update{}
	m.store.Synced()
}

// addHolding goes by the labels, and not by the numbers that the protocol gives.
func (m *modelledStore) addHolding(holdings []history.Holding, command *durable.Command) []history.Holding {
	h := history.Holding{Sender: command.Batch.From, Topic: topicNumber(command.Topic, m.config.Topics)}
	for label := range command.Batch.All() {
		h.Total = readLabel(label).serial + 1
	}
	if last := len(holdings) - 1; last >= 0 && holdings[last].Sender == h.Sender && holdings[last].Topic == h.Topic {
		holdings[last].Total = max(holdings[last].Total, h.Total)
		return holdings
	}
	return append(holdings, h)
}

// Grew implements [store.EventSink].
func (m *modelledStore) Grew(name string, next int) {
	if topic := topicNumber(name, m.config.Topics); m.ends[topic] != int64(next) {
		m.ends[topic], m.moved = int64(next), append(m.moved, topic)
	}
}

// Changed implements [store.EventSink].
func (m *modelledStore) Changed(s store.Status) {
	m.standing.Term, m.standing.Leads, m.standing.Held, m.changed = s.Term, s.Leads, s.Held, true
}

// Confirmed implements [store.EventSink].
func (m *modelledStore) Confirmed(index int) {
	if index != m.confirmed {
		m.confirmed, m.standing.Confirmed, m.changed = index, max(m.standing.Confirmed, index), true
	}
}

// Warned implements [store.EventSink]. A trial gives no cause for a warning.
func (*modelledStore) Warned(string) {}

// Failed implements [store.EventSink]. Nothing in a trial gives a store cause to fail.
func (m *modelledStore) Failed(err error) { panic(err) }

func (m *modelledStore) tell() {
	if !m.changed && len(m.moved) == 0 {
		return
	}
	slices.Sort(m.moved)
	for _, topic := range slices.Compact(m.moved) {
		m.standing.Ends = append(m.standing.Ends, history.End{Topic: topic, Next: m.ends[topic]})
	}
	m.write(&m.standing)
	m.standing.Confirmed = 0
	m.standing.Ends, m.moved, m.changed = m.standing.Ends[:0], m.moved[:0], false
}

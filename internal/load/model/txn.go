package model

const (
	// mostSteps is the length of the longest transaction, as in Maelstrom.
	mostSteps = 4
	// With moving keys, so many are in use, and a new one comes after each transactionsPerKey.
	keysAtOnce, transactionsPerKey = 4, 12
)

// A consistency is what transactions promise. Each forbids all that those before it do.
type consistency int

const (
	readUncommitted consistency = iota
	readCommitted
	serializable
	strictSerializable
)

func consistencyNames() []string {
	return []string{"read-uncommitted", "read-committed", "serializable", "strict-serializable"}
}

func (c consistency) String() string { return consistencyNames()[c] }

type transactions struct {
	*source
	*keyTour
}

func newTransactions(s *source) Generator {
	return transactions{s, newKeyTour(func(key int) Request { return Request{Type: txn, Txn: []Step{{Kind: "r", Key: Number(key)}}} })}
}

// Next gives each write a value that names its transaction and its step.
func (g transactions) Next(id int, _ string) Request {
	steps := make([]Step, 1+g.random.IntN(mostSteps))
	for i := range steps {
		steps[i] = Step{Kind: "r", Key: Number(g.keyOrFirst(id, keysAtOnce, transactionsPerKey))}
		if g.isRead(id) {
			continue
		}
		steps[i].Kind, steps[i].Value = "w", g.values.of(valueOf(id)*mostSteps+i)
		// Only a write of a key that the transaction has read shows the order of that key's values.
		if i > 0 && !steps[i-1].writes() && g.random.IntN(2) == 0 {
			steps[i].Key = steps[i-1].Key
		}
	}
	return Request{Type: txn, Txn: steps}
}

func (g transactions) Ended(op *Operation) []FinalRead {
	if op.Final {
		return g.after(op, op.Request.Txn[0].Key.number())
	}
	for _, step := range op.Request.Txn {
		if step.writes() {
			g.done[step.Key.number()] = false
		}
	}
	return nil
}

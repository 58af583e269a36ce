package wire

import "github.com/lossybench/lossybench/internal/node"

// The kinds of message. Those up to Pong pass between members of a group.
const (
	Data      node.Kind = iota // a batch of multicasts
	Order                      // the sequencer's order for other members' batches
	Repair                     // a departed member's Data or Order, passed on by a survivor
	Piece                      // a part of a large Data, Order or Repair, which itself brings the last part
	Ack                        // a Heartbeat that a sender asked for
	Heartbeat                  // how much was sent, delivered and found stable
	Accuse                     // I have lost these members: have you?
	Suspect                    // this view must end, without these members
	Propose                    // stop sending: here is the next view
	Report                     // stopped, holding this much
	Cut                        // what all must deliver before the next view
	Ready                      // all of the cut is here
	Install                    // everyone is ready
	Waiting                    // to a leader in another view: still taking part
	Refuse                     // not taking part in this proposal
	Abort                      // this proposal is off
	Absent                     // not in that view, and never again
	Probe                      // here is a concurrent view
	Offer                      // let this joiner into your view
	Merge                      // merge this view into yours, if all members reach each other
	Survey                     // do you reach all members of this view?
	Vouch                      // I do
	Ping                       // do you hear me?
	Pong                       // I do
	Advert                     // to the gossip service: these are in the group
	Locate                     // to the gossip service: who is in the group?
	Hints                      // from the gossip service
	Request                    // to a server: announce or look up a topic
	Reply                      // from a server
	Hello                      // between stores: this is who I am, and whom I keep the log with
	Append                     // between stores: entries of the log, or the answer once they are on disk
	Pulse                      // between stores: the leader's heartbeat, or the answer
	Vote                       // between stores: a step of an election
	Attach                     // to a store: do you lead?
	Attached                   // from a store
	Write                      // to the leading store: publications, a subscription or a subscriber's position
	Stored                     // from the leading store: a majority has that on disk
	Fetch                      // to the leading store: feed me from here on
	Feed                       // from the leading store: publications
	Audit                      // to a store: how is the log?
	Account                    // from a store
	Mark                       // I have sent you this much
	Echo                       // that much has arrived
)

// Messages describes each kind, by index.
func Messages() []node.MessageType {
	return []node.MessageType{
		Data:      {Name: "data"},
		Order:     {Name: "order"},
		Repair:    {Name: "repair"},
		Piece:     {Name: "piece"},
		Ack:       {Name: "ack"},
		Heartbeat: {Name: "heartbeat", Background: true},
		Accuse:    {Name: "accuse"},
		Suspect:   {Name: "suspect"},
		Propose:   {Name: "propose"},
		Report:    {Name: "report"},
		Cut:       {Name: "cut"},
		Ready:     {Name: "ready"},
		Install:   {Name: "install"},
		Waiting:   {Name: "waiting", Background: true},
		Refuse:    {Name: "refuse"},
		Abort:     {Name: "abort"},
		Absent:    {Name: "absent", Background: true},
		Probe:     {Name: "probe", Background: true},
		Offer:     {Name: "offer"},
		Merge:     {Name: "merge", Background: true},
		Survey:    {Name: "survey", Background: true},
		Vouch:     {Name: "vouch", Background: true},
		Ping:      {Name: "ping", Background: true},
		Pong:      {Name: "pong", Background: true},
		Advert:    {Name: "advert", Background: true},
		Locate:    {Name: "locate"},
		Hints:     {Name: "hints", Background: true},
		Request:   {Name: "request"},
		Reply:     {Name: "reply"},
		Hello:     {Name: "hello", Background: true},
		Append:    {Name: "append"},
		Pulse:     {Name: "pulse", Background: true},
		Vote:      {Name: "vote", Background: true},
		Attach:    {Name: "attach", Background: true},
		Attached:  {Name: "attached", Background: true},
		Write:     {Name: "write"},
		Stored:    {Name: "stored"},
		Fetch:     {Name: "fetch"},
		Feed:      {Name: "feed"},
		Audit:     {Name: "audit", Background: true},
		Account:   {Name: "account", Background: true},
		Mark:      {Name: "mark", Background: true},
		Echo:      {Name: "echo", Background: true},
	}
}

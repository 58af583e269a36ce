package wire

import "github.com/lossybench/lossybench/node"

// The kinds of message. Those up to Offer pass between members of a group.
const (
	Data      node.Kind = iota // a batch of multicasts
	Order                      // the sequencer's order for other members' batches
	Repair                     // a departed member's Data or Order, passed on by a survivor
	Ack                        // a Heartbeat that a sender asked for
	Heartbeat                  // how much was sent, delivered and found stable
	Suspect                    // this view must end, without these members
	Propose                    // stop sending: here is the next view
	Report                     // stopped, holding this much
	Cut                        // what all must deliver before the next view
	Ready                      // all of the cut is here
	Install                    // everyone is ready
	Refuse                     // not taking part in this proposal
	Abort                      // this proposal is off
	Absent                     // not in that view, and never again
	Probe                      // here is a concurrent view
	Offer                      // merge this view into yours
	Advert                     // to the gossip service: these are in the group
	Locate                     // to the gossip service: who is in the group?
	Hints                      // from the gossip service
	Request                    // to a server: announce or look up a topic
	Reply                      // from a server
)

// Messages describes each kind, by index.
func Messages() []node.MessageType {
	return []node.MessageType{
		Data:      {Name: "data"},
		Order:     {Name: "order"},
		Repair:    {Name: "repair"},
		Ack:       {Name: "ack"},
		Heartbeat: {Name: "heartbeat", Background: true},
		Suspect:   {Name: "suspect"},
		Propose:   {Name: "propose"},
		Report:    {Name: "report"},
		Cut:       {Name: "cut"},
		Ready:     {Name: "ready"},
		Install:   {Name: "install"},
		Refuse:    {Name: "refuse"},
		Abort:     {Name: "abort"},
		Absent:    {Name: "absent", Background: true},
		Probe:     {Name: "probe", Background: true},
		Offer:     {Name: "offer"},
		Advert:    {Name: "advert", Background: true},
		Locate:    {Name: "locate"},
		Hints:     {Name: "hints", Background: true},
		Request:   {Name: "request"},
		Reply:     {Name: "reply"},
	}
}

package reports

import (
	"encoding/json"
	"time"
)

// Election and Groups both store false_suspicions, and encoding/json drops a key
// that two embedded structs share. The methods here route it to the right one,
// and do the same for the delivery_gap_ns of Groups and Load.
// They are not on Outcome or Result, because Trial would inherit them and lose its own fields.

// plainTrial is a Trial without its methods.
type plainTrial Trial

type storedTrial struct {
	*plainTrial
	FalseSuspicions *int           `json:"false_suspicions,omitempty"`
	DeliveryGap     *time.Duration `json:"delivery_gap_ns,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (t Trial) MarshalJSON() ([]byte, error) {
	if t.Election != nil {
		return json.Marshal(plainTrial(t))
	}
	stored := storedTrial{plainTrial: (*plainTrial)(&t), DeliveryGap: t.deliveryGap()}
	if t.Groups != nil {
		stored.FalseSuspicions = t.FalseSuspects
	}
	return json.Marshal(stored)
}

func (o Outcome) deliveryGap() *time.Duration {
	switch {
	case o.Groups != nil:
		return &o.DeliveryGap
	case o.Load != nil:
		return o.LongestGap
	}
	return nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Trial) UnmarshalJSON(data []byte) error {
	stored := storedTrial{plainTrial: (*plainTrial)(t)}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	switch {
	case stored.DeliveryGap == nil:
	case t.Groups != nil:
		t.DeliveryGap = *stored.DeliveryGap
	case t.Load != nil:
		t.LongestGap = stored.DeliveryGap
	default:
		t.Groups = &Groups{DeliveryGap: *stored.DeliveryGap}
	}
	switch {
	case stored.FalseSuspicions == nil:
	case t.Election != nil:
		t.FalseSuspicions = *stored.FalseSuspicions
	case t.Groups != nil:
		t.FalseSuspects = stored.FalseSuspicions
	default:
		t.Election = &Election{FalseSuspicions: *stored.FalseSuspicions}
	}
	return nil
}

package reports

import "encoding/json"

// Election and Groups both store false_suspicions, and encoding/json drops a key
// that two embedded structs share. The methods here route it to the right one.
// They are not on Outcome or Result, because Trial would inherit them and lose its own fields.

// plainTrial is a Trial without its methods.
type plainTrial Trial

type storedTrial struct {
	*plainTrial
	FalseSuspicions *int `json:"false_suspicions,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (t Trial) MarshalJSON() ([]byte, error) {
	if t.Election != nil || t.Groups == nil {
		return json.Marshal(plainTrial(t))
	}
	return json.Marshal(storedTrial{(*plainTrial)(&t), t.FalseSuspects})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Trial) UnmarshalJSON(data []byte) error {
	stored := storedTrial{plainTrial: (*plainTrial)(t)}
	if err := json.Unmarshal(data, &stored); err != nil || stored.FalseSuspicions == nil {
		return err
	}
	switch {
	case t.Election != nil:
		t.FalseSuspicions = *stored.FalseSuspicions
	case t.Groups != nil:
		t.FalseSuspects = stored.FalseSuspicions
	default:
		t.Election = &Election{FalseSuspicions: *stored.FalseSuspicions}
	}
	return nil
}

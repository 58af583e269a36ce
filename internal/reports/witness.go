package reports

import "time"

// A Witness is the few operations of a history that show a violation.
type Witness struct {
	// Claim says what is wrong with them.
	Claim      string               `json:"claim"`
	Operations []WitnessedOperation `json:"operations"`
}

// A WitnessedOperation is a request with its answer. Both are texts for a reader.
type WitnessedOperation struct {
	// ID is the msg_id of its request in the history.
	ID      int    `json:"id"`
	Node    int    `json:"node"`
	Client  string `json:"client"`
	Request string `json:"request"`
	// Answer is empty if none came.
	Answer string `json:"answer,omitempty"`
	// Outcome is ok, fail or unknown. An unknown operation may take effect at any time after it was called.
	Outcome string `json:"outcome"`
	// Called and Returned count from the trial's start.
	Called   time.Duration `json:"called_ns"`
	Returned time.Duration `json:"returned_ns"`
	Final    bool          `json:"final,omitempty"`
}

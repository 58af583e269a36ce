package reports

// A Metric describes one figure of a trial, so that any lossybench can report it.
type Metric struct {
	// Name is the figure's key in [Outcome.Extra], and what --metric takes.
	Name string `json:"name"`
	// Unit is a word such as "messages" or "ops/s". The unit "ns" makes the figure a
	// time, which is shown as 13.2ms. So does a name that ends in "_ns".
	Unit string `json:"unit,omitempty"`
	// Better is empty if neither direction is better. A comparison then says only
	// which side is higher, and a gate fails on a change in either direction.
	Better Direction `json:"better,omitempty"`
}

// A Direction says which values of a [Metric] are better.
type Direction string

// The directions.
const (
	Lower  Direction = "lower"
	Higher Direction = "higher"
)

package fabric

func segmentControl(uint16) []byte { return nil }
func hasUDPOffload() bool          { return false }

// The path is outside lossybench's, so the compiler keeps its internal packages out of reach.
module example.com/pingpong

go 1.26.0

require github.com/lossybench/lossybench v0.0.0-00010101000000-000000000000

require (
	github.com/agnivade/levenshtein v1.2.2 // indirect
	github.com/quic-go/quic-go v0.67.0 // indirect
	golang.org/x/crypto v0.60.0 // indirect
	golang.org/x/net v0.64.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/text v0.44.0 // indirect
)

replace github.com/lossybench/lossybench => ../../..

package graphfile

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/lossybench/lossybench/internal/network/link"
)

const (
	earthRadiusKm = 6371
	// fibreKmPerSecond is two thirds of the speed of light.
	fibreKmPerSecond = 200_000
	radiansPerDegree = math.Pi / 180
)

// coordinateOf says which coordinate a key holds, and its largest size.
func coordinateOf(key string, place *link.Place) (into *float64, limit float64) {
	switch strings.ToLower(key) {
	case "latitude", "lat":
		return &place.Latitude, 90
	case "longitude", "lon", "long", "lng":
		return &place.Longitude, 180
	}
	return nil, 0
}

func parseDegrees(a attribute, limit float64) (float64, error) {
	degrees, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(a.value), ",", ".", 1), 64)
	if err != nil || !(math.Abs(degrees) <= limit) {
		return 0, fmt.Errorf("its %s, %.40q, is not a number of degrees from -%g to %g", a.key, a.value, limit, limit)
	}
	return degrees, nil
}

// direction points from the Earth's centre to a place.
func direction(p link.Place) r3.Vec {
	sinLatitude, cosLatitude := math.Sincos(p.Latitude * radiansPerDegree)
	sinLongitude, cosLongitude := math.Sincos(p.Longitude * radiansPerDegree)
	return r3.Vec{X: cosLatitude * cosLongitude, Y: cosLatitude * sinLongitude, Z: sinLatitude}
}

func placeAt(direction r3.Vec) *link.Place {
	return &link.Place{
		Latitude:  math.Atan2(direction.Z, math.Hypot(direction.X, direction.Y)) / radiansPerDegree,
		Longitude: math.Atan2(direction.Y, direction.X) / radiansPerDegree,
	}
}

// fibreDelay is that of a cable along the great circle, to the microsecond.
func fibreDelay(a, b link.Place) time.Duration {
	from, to := direction(a), direction(b)
	km := earthRadiusKm * math.Atan2(r3.Norm(r3.Cross(from, to)), r3.Dot(from, to))
	return time.Duration(km / fibreKmPerSecond * float64(time.Second)).Round(time.Microsecond)
}

// guessPlaces puts each router that has no place in the middle of its neighbours that
// have one, the nearest first. It returns how many it has placed.
func guessPlaces(routers []link.Router, edges []link.Edge) (guessed int) {
	neighbours := make([][]int, len(routers))
	for _, e := range edges {
		from, to := e.From.RouterIndex(), e.To.RouterIndex()
		neighbours[from], neighbours[to] = append(neighbours[from], to), append(neighbours[to], from)
	}
	var placed []int
	for i, r := range routers {
		if r.Place != nil {
			placed = append(placed, i)
		}
	}
	for len(placed) > 0 {
		var next []int
		sums := map[int]r3.Vec{}
		for _, i := range placed {
			for _, neighbour := range neighbours[i] {
				if routers[neighbour].Place != nil {
					continue
				}
				if _, seen := sums[neighbour]; !seen {
					next = append(next, neighbour)
				}
				sums[neighbour] = r3.Add(sums[neighbour], direction(*routers[i].Place))
			}
		}
		for _, i := range next {
			routers[i].Place = placeAt(sums[i])
		}
		placed, guessed = next, guessed+len(next)
	}
	return guessed
}

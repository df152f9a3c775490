package main

import "math"

// Fish swims in a row of tanks, each 1 wide and 1 high. Y grows downward.
type Fish struct {
	ID     int     `json:"id"`
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	SpeedX float64 `json:"speedX"`
	SpeedY float64 `json:"speedY"`
	// Tank is the one that moved it last.
	Tank int `json:"tank"`
}

// steered is the ID of the fish that follows the arrow keys.
const steered = 0

// margin keeps a fish's body inside the outer glass.
const margin = 0.08

func stock(tank, count int) (fish []Fish) {
	for id := tank * count; len(fish) < count; id++ {
		// Multiples of an irrational number spread evenly between 0 and 1.
		spread := func(square float64) float64 {
			multiple := float64(float64(id+1) * math.Sqrt(square))
			return multiple - math.Floor(multiple)
		}
		fish = append(fish, Fish{
			ID: id, Tank: tank, X: float64(tank) + 0.25 + spread(2)/2, Y: 0.25 + spread(3)/2,
			SpeedX: math.Copysign(0.08+spread(5)/8, spread(7)-0.5), SpeedY: (spread(11) - 0.5) / 16,
		})
	}
	return fish
}

// swim moves f, and turns it at the outer glass. The conversions keep the bits the same on any platform.
func (f Fish) swim(t Tick, tanks int) Fish {
	if f.ID == steered {
		f.SpeedX = 0.5 * t.Steer.X
		f.SpeedY = 0.5 * t.Steer.Y
	}
	f.X, f.SpeedX = bounce(f.X+float64(f.SpeedX*t.Seconds), f.SpeedX, float64(tanks)-margin)
	f.Y, f.SpeedY = bounce(f.Y+float64(f.SpeedY*t.Seconds), f.SpeedY, 1-2*margin)
	return f
}

func bounce(at, speed, most float64) (float64, float64) {
	if at < margin || at > most {
		return max(min(at, most), margin), -speed
	}
	return at, speed
}

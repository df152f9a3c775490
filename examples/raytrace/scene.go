package main

import "math"

// material reflects a part of the light as a mirror, and scatters the rest.
type material struct {
	colour vec
	gloss  float64 // the mirrored part, seen head on
	metal  bool    // its colour tints the mirror image
	glass  bool
}

type sphere struct {
	centre vec
	radius float64
	material
}

func onFloor(x, z, radius float64, m material) sphere { return sphere{vec{x, radius, z}, radius, m} }
func paint(r, g, b float64) material                  { return material{colour: vec{r, g, b}, gloss: 0.05} }
func metal(r, g, b float64) material                  { return material{colour: vec{r, g, b}, gloss: 1, metal: true} }

var (
	eye, lookAt = vec{0, 2.1, -8.5}, vec{0, 0.8, 0}
	sunward     = vec{-0.8, 0.52, -0.12}.unit()
	sunlight    = vec{2.6, 2.1, 1.5}

	spheres = []sphere{
		onFloor(0.1, 1, 1.35, metal(0.92, 0.93, 0.95)),
		onFloor(-2.5, 0.2, 0.95, paint(0.75, 0.04, 0.03)),
		onFloor(2.75, 0.3, 0.9, metal(1, 0.72, 0.3)),
		onFloor(1.15, -1.9, 0.6, material{colour: vec{0.95, 1, 0.98}, gloss: 0.04, glass: true}),
		onFloor(-1.05, -2, 0.42, paint(0.02, 0.16, 0.7)),
		onFloor(-2.45, -2.3, 0.28, paint(0.9, 0.55, 0.03)),
		onFloor(2.5, -2.1, 0.3, paint(0.03, 0.45, 0.25)),
		onFloor(-0.1, -2.9, 0.2, metal(0.95, 0.55, 0.42)),
	}
)

// sunSize is wide, which is what makes shadows soft.
const sunSize = 0.13

func floorAt(p vec) material {
	if (int(math.Floor(p.x*0.8+0.3))+int(math.Floor(p.z*0.8)))&1 == 0 {
		return material{colour: vec{0.62, 0.6, 0.56}, gloss: 0.04}
	}
	return material{colour: vec{0.24, 0.25, 0.28}, gloss: 0.04}
}

func sky(direction vec) vec {
	return vec{0.95, 0.8, 0.68}.mix(vec{0.12, 0.28, 0.62}, math.Sqrt(min(1, max(0, 1.6*direction.y))))
}

// nearestSphere returns the first sphere along a ray, within a distance.
func nearestSphere(from, direction vec, within float64) (nearest *sphere, distance float64) {
	const skin = 1e-6 // keeps a ray from hitting the point that it left
	for i := range spheres {
		s := &spheres[i]
		toCentre := s.centre.sub(from)
		along := toCentre.dot(direction)
		inside := along*along - toCentre.dot(toCentre) + s.radius*s.radius
		if inside < 0 {
			continue
		}
		t := along - math.Sqrt(inside)
		if t < skin {
			t = along + math.Sqrt(inside)
		}
		if t > skin && t < within {
			nearest, within = s, t
		}
	}
	return nearest, within
}

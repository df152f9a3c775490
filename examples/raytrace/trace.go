package main

import (
	"image/color"
	"math"
	"math/rand/v2"
)

const (
	maxBounces = 6
	horizon    = 1e3
)

// pixel seeds its own generator, so the picture is the same on any hosts.
func pixel(x, y, width, height, samples int) color.RGBA {
	random := rand.New(rand.NewPCG(uint64(x), uint64(y)))
	ahead := lookAt.sub(eye).unit()
	right := vec{0, 1, 0}.cross(ahead).unit()
	up := ahead.cross(right)
	var sum vec
	for range samples {
		u := (float64(x) + random.Float64() - float64(width)/2) / float64(width)
		v := (float64(height)/2 - float64(y) - random.Float64()) / float64(width)
		sum = sum.add(trace(eye, ahead.add(right.scale(u)).add(up.scale(v)).unit(), 0, 1, random))
	}
	c := sum.scale(1 / float64(samples))
	return color.RGBA{expose(c.x), expose(c.y), expose(c.z), 255}
}

// expose rolls off the highlights, and applies a screen's gamma.
func expose(light float64) uint8 { return uint8(255 * math.Pow(1-math.Exp(-1.3*light), 1/2.0)) }

// trace returns the light that comes back along a ray. weight is its part in the pixel.
func trace(from, direction vec, bounces int, weight float64, random *rand.Rand) vec {
	distance := horizon
	if direction.y < 0 {
		distance = min(horizon, -from.y/direction.y)
	}
	s, distance := nearestSphere(from, direction, distance)
	if distance == horizon || bounces == maxBounces || weight < 0.02 {
		glare := max(0, direction.dot(sunward)-(1-sunSize*sunSize/2)) / (sunSize * sunSize / 2)
		return sky(direction).add(sunlight.scale(16 * glare))
	}
	point := from.add(direction.scale(distance))
	normal, m := vec{0, 1, 0}, floorAt(point)
	if s != nil {
		normal = point.sub(s.centre).scale(1 / s.radius)
		m = s.material
	}
	follow := func(direction vec, part float64) vec {
		return trace(point, direction, bounces+1, weight*part, random).scale(part)
	}
	// Every surface mirrors more at a glancing angle.
	slant := 1 - math.Abs(direction.dot(normal))
	mirrored := m.gloss + (1-m.gloss)*slant*slant*slant*slant*slant
	light := follow(direction.reflect(normal), mirrored)
	switch {
	case m.metal:
		light = light.mul(m.colour)
	case m.glass:
		light = light.add(follow(refract(direction, normal), 1-mirrored).mul(m.colour))
	default:
		light = light.add(daylight(point, normal, random).mul(m.colour).scale(1 - mirrored))
	}
	return light.mix(sky(vec{}), 1-math.Exp(-distance*distance/3000)) // haze
}

// daylight samples one point of the sun and one of the sky.
func daylight(point, normal vec, random *rand.Rand) (light vec) {
	if toSun := sunward.add(anyDirection(random).scale(sunSize)).unit(); toSun.dot(normal) > 0 {
		if s, _ := nearestSphere(point, toSun, horizon); s == nil {
			light = sunlight.scale(toSun.dot(normal))
		} else if s.glass {
			light = sunlight.scale(0.5 * toSun.dot(normal))
		}
	}
	toSky := normal.add(anyDirection(random)).unit()
	if s, _ := nearestSphere(point, toSky, horizon); s != nil {
		return light.add(s.colour.scale(0.1))
	}
	return light.add(sky(toSky).scale(0.4))
}

func anyDirection(random *rand.Rand) vec {
	return vec{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}.unit()
}

func refract(direction, normal vec) vec {
	ratio, cosine := 1/1.5, -direction.dot(normal)
	if cosine < 0 { // leaving the glass
		ratio = 1.5
		cosine = -cosine
		normal = normal.scale(-1)
	}
	across := max(0, 1-ratio*ratio*(1-cosine*cosine))
	return direction.scale(ratio).add(normal.scale(ratio*cosine - math.Sqrt(across))).unit()
}

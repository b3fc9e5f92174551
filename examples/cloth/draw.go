package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A picture is an SVG file.
type picture struct{ strings.Builder }

func newPicture(width, height int) *picture {
	p := &picture{}
	p.add(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="14">`, width, height)
	p.add(`<rect width="100%%" height="100%%" fill="white"/>`)
	return p
}

func (p *picture) add(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p *picture) finish() string { return p.String() + "</svg>\n" }

// drawLoss plots the losses on a logarithmic scale.
func drawLoss(losses []float32) string {
	const left, top, width, height = 70.0, 40.0, 600.0, 320.0
	power := func(loss float32) float64 { return math.Log10(max(float64(loss), 1e-20)) }
	low, high := math.Floor(power(slices.Min(losses))), math.Floor(power(slices.Max(losses)))+1
	y := func(power float64) float64 { return top + height*(high-power)/(high-low) }

	p := newPicture(left+width+30, top+height+40)
	p.add(`<text x="%g" y="24">mean squared distance from the target, in m²</text>`, left)
	for power := low; power <= high; power++ {
		p.add(`<path d="M%g %.1fh%g" stroke="#ddd"/>`, left, y(power), width)
		p.add(`<text x="%g" y="%.1f" text-anchor="end">1e%g</text>`, left-8, y(power)+5, power)
	}
	p.add(`<text x="%g" y="%g">round 1</text>`, left, top+height+24)
	p.add(`<text x="%g" y="%g" text-anchor="end">round %d</text>`, left+width, top+height+24, len(losses))
	var points []string
	for round, loss := range losses {
		points = append(points, fmt.Sprintf("%.1f,%.1f", left+width*float64(round)/float64(len(losses)-1), y(power(loss))))
	}
	p.add(`<polyline points="%s" fill="none" stroke="#b5402a" stroke-width="2"/>`, strings.Join(points, " "))
	return p.finish()
}

// A row is one scene's film.
type row struct {
	title string
	scene scene
	film  []node
}

func drawFrames(rows []row) string {
	const width, height = 230, 320
	p := newPicture(frames*width+20, len(rows)*height)
	for i, r := range rows {
		p.add(`<text x="20" y="%d">%s: %v</text>`, i*height+22, r.title, r.scene)
		for frame := range frames {
			p.add(`<g transform="translate(%d %d)">`, frame*width+90, i*height+45)
			p.cloth(r.film[frame*nodes:][:nodes])
			p.add(`</g>`)
		}
	}
	return p.finish()
}

// cloth draws a frame as a chequer board, seen from above and from the right. Far squares come first, so that near ones hide them.
func (p *picture) cloth(frame []node) {
	right, down, near := vec{0.8, 0, -0.6}.times(110), vec{0.2, -0.94, 0.27}.times(110), vec{0.56, 0.34, 0.75}
	var squares []int
	for i := range nodes - side {
		if i%side < side-1 {
			squares = append(squares, i)
		}
	}
	slices.SortFunc(squares, func(i, j int) int { return cmp.Compare(frame[i].Place.dot(near), frame[j].Place.dot(near)) })
	for _, i := range squares {
		var corners []string
		for _, corner := range []int{i, i + 1, i + side + 1, i + side} {
			corners = append(corners, fmt.Sprintf("%.1f,%.1f", frame[corner].Place.dot(right), frame[corner].Place.dot(down)))
		}
		colours := [2]string{"#b5402a", "#f0dcc0"}
		p.add(`<polygon points="%s" fill="%s" stroke="#5a2015" stroke-width="0.3"/>`, strings.Join(corners, " "), colours[(i%side+i/side)%2])
	}
}

package main

import (
	"fmt"
	"strings"
)

// The chart is a panel for each scenario, with a line for each policy. Lengths are in pixels.
const (
	panelsAcross            = 3
	panelWidth, panelStride = 250.0, 285.0
	lineHeight, panelPitch  = 20.0, 182.0
	left, top               = 100.0, 100.0
	// Every panel spans this much revenue, so that equal gaps look equal.
	revenueSpan = 1.6

	blue, red, grey = "#1f6feb", "#cf222e", "#57606a"
)

type drawing struct{ strings.Builder }

func (d *drawing) text(x, y float64, attributes, text string) {
	fmt.Fprintf(d, "<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", x, y, attributes, text)
}

func (d *drawing) line(x1, y1, x2, y2 float64, attributes string) {
	fmt.Fprintf(d, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" %s/>\n", x1, y1, x2, y2, attributes)
}

func (d *drawing) measured(x, y float64, colour string) {
	fmt.Fprintf(d, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\" fill=%q/>\n", x, y, colour)
}

func (d *drawing) published(x, y float64) {
	fmt.Fprintf(d, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"6\" fill=\"none\" stroke=%q/>\n", x, y, grey)
}

func (d *drawing) bound(x, y1, y2 float64) {
	d.line(x, y1, x, y2, `stroke="#1f2328" stroke-dasharray="4 3"`)
}

func (cells results) chart() string {
	var d drawing
	const title = "Revenue per node-hour: measured, beside Table 2 of Feldman et al."
	width, height := left+panelsAcross*panelStride, top+float64(len(rows)/panelsAcross)*panelPitch-25
	fmt.Fprintf(&d, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]v" height="%[2]v" viewBox="0 0 %[1]v %[2]v" role="img"`+
		` font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">
<title>%[3]s</title>
<rect width="100%%" height="100%%" fill="white"/>
`, width, height, title)
	d.text(16, 26, `font-size="16" font-weight="600"`, title)
	d.measured(22, 48, blue)
	d.text(34, 52, "", "measured")
	d.measured(132, 48, red)
	d.text(144, 52, "", "measured, and short of its figure")
	d.published(378, 48)
	d.text(392, 52, "", "published (for auto, the target)")
	d.bound(612, 40, 57)
	d.text(622, 52, "", "upper bound")
	for i, r := range rows {
		cells.panel(&d, r, left+float64(i%panelsAcross)*panelStride, top+float64(i/panelsAcross)*panelPitch)
	}
	return d.String() + "</svg>\n"
}

func (cells results) panel(d *drawing, r row, x0, y0 float64) {
	const lowest, firstTick, tickStep = 3.55, 3.6, 0.3
	x := func(revenue float64) float64 { return x0 + panelWidth*max(revenue-lowest, 0)/revenueSpan }
	bottom := y0 + lineHeight*float64(len(methods))
	d.text(x0, y0-8, `font-weight="600"`, fmt.Sprintf("%d nodes, load %.1f", r.nodes, r.load))
	for tick := firstTick; tick < lowest+revenueSpan; tick += tickStep {
		d.line(x(tick), y0, x(tick), bottom, `stroke="#e4e8ec"`)
		d.text(x(tick), bottom+15, `text-anchor="middle" font-size="11" fill="`+grey+`"`, fmt.Sprintf("%.1f", tick))
	}
	if bound := cells.bound(r); bound > 0 {
		d.bound(x(bound), y0, bottom)
	}
	for i, method := range methods {
		y := y0 + lineHeight*(float64(i)+0.5)
		d.line(x0, y, x0+panelWidth, y, `stroke="#e4e8ec"`)
		if x0 == left {
			d.text(x0-10, y+4, `text-anchor="end"`, method)
		}
		d.published(x(r.figures[i]), y)
		if c := cells.at(method, r); c != nil {
			colour := blue
			if r.misses(i, c.Revenue.Mean) {
				colour = red
			}
			d.line(x(c.Revenue.Low), y, x(c.Revenue.High), y, `stroke-width="2" stroke="`+colour+`"`)
			d.measured(x(c.Revenue.Mean), y, colour)
		}
	}
}

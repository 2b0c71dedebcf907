package page

import "embed"

// Assets holds the reports' style sheet and uPlot, for pages that are served rather than written.
//
//go:embed page.css uplot
var Assets embed.FS

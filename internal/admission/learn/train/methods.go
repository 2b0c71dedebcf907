package train

// Methods lists the ways to train. A new one takes a file of its own, and a line here; see docs/guides/extending.md.
var Methods = []Method{
	exactMethod,
	valueIterationMethod,
	basisMethod,
	aggregationMethod,
	treeMethod,
	thresholdMethod,
	autoMethod,
}

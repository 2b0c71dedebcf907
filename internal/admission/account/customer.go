package account

// OfCustomer sums up the waits of one customer, if any have been counted.
func (w *Waits) OfCustomer(name string) (waits Summary, found bool) {
	if t := w.customers[name]; t != nil {
		return t.summary(), true
	}
	return Summary{}, false
}

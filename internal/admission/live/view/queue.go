package view

import "time"

// QueuePage is a page of the waiting requests, oldest first.
type QueuePage struct {
	Requests []Request `json:"requests" doc:"Each with its present reason and its expected start."`
	Total    int       `json:"total" doc:"How many of the waiting requests match, on all pages."`
}

// SearchPage is a page of a search of the ledger, newest first. It may be short, or empty, and still have a next.
type SearchPage struct {
	Requests   []Request `json:"requests"`
	Next       string    `json:"next,omitempty" doc:"Pass it as after to search on."`
	SearchedTo time.Time `json:"searched_to,omitzero" doc:"Where the search stopped before the page was full: how far back it had come."`
}

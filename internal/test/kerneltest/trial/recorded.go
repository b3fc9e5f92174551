package trial

// A Recorded is a case as it is stored for a machine that has neither its source nor the front end.
type Recorded struct {
	IR     string
	Trials []WithLanes
}

// WithLanes is a trial for one size of subgroup, or for all if that is 0.
type WithLanes struct {
	Lanes int
	Trial *Trial
}

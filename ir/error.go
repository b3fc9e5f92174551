package ir

// An Error is a mistake in a kernel, or something that a target cannot do.
type Error struct {
	Pos     *Pos // nil if the place is not known
	Message string
}

// Error returns "file:line:col: message", or only the message if there is no place.
func (e *Error) Error() string {
	if e.Pos == nil {
		return e.Message
	}
	return e.Pos.String() + ": " + e.Message
}

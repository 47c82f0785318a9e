package wire

import "fmt"

// RunSubject is where a change to the state of one run is announced. NATS then wakes only
// those who wait for that run, however many wait on its board.
func RunSubject(space string, run fmt.Stringer) string {
	return "chilpan." + space + ".runs." + run.String()
}

// ListenRun is [Link.Listen] for the state of one run.
func (l *Link) ListenRun(run fmt.Stringer) (hints <-chan struct{}, stop func()) {
	return l.listen(func(space string) string { return RunSubject(space, run) })
}

package roles

import bb "github.com/chilpan/chilpan/blackboard"

// Limits returns the limits as the team file sets them, with zero where it leaves
// the default.
func (t *Team) Limits() bb.Limits { return t.rules.Limits }

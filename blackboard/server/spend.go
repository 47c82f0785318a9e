package server

import bb "github.com/chilpan/chilpan/blackboard"

func (r request) spent(none) (none, error) { return none{}, bb.ErrInvalid.With("not built yet") }

package team

func (f *teamFile) asTimers() form { return asMapping() }

func (f *teamFile) checkTimers(*node) error { return nil }

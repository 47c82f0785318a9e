package schedule

import bb "github.com/chilpan/chilpan/blackboard"

func (s Step) attachTimers(string) {}

func (s Step) armTimers(bb.Entry) {}

func (s Step) fireTimers() {}

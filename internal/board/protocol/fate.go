package protocol

import bb "github.com/chilpan/chilpan/blackboard"

// Fate says what emptied a receipt that is Pruned: "pruned" or "erased".
func Fate(r bb.Receipt) string {
	if r.Erased {
		return "erased"
	}
	return "pruned"
}

package index

import (
	"maps"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/search"
)

// SearchWithin is [Set.Search] for somebody who is no one reader. It ranks the entries of the given scopes, or
// of all if there are none, whose walls admits accepts. That is asked of one entry for each partition.
func (s Set) SearchWithin(scopes []string, admits func(bb.Entry) bool, kinds []string, q search.Query) []search.Hit {
	var docs []*search.Index
	for _, x := range s {
		within := slices.Values(scopes)
		if scopes == nil {
			within = maps.Keys(x.partitions)
		}
		for scope := range within {
			for key, p := range x.partitions[scope] {
				if wanted := slices.Contains(kinds, key.kind) || len(kinds) == 0 && !key.system; wanted && admits(p.sample) {
					docs = append(docs, p.docs)
				}
			}
		}
	}
	return search.Search(docs, q)
}

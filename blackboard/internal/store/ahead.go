package store

import bolt "go.etcd.io/bbolt"

// growBy is how much room bbolt adds to the file whenever it runs out.
const growBy = 1 << 20

// claimAhead has the disk allocate the room that bbolt has added, which so far is a
// hole. Otherwise nearly every small commit would fill a little of that hole, and its
// sync would wait for the file system's journal as well as for the data.
//
// It runs under btx's lock and writes only beyond the last page in use. It saves
// time and no more, so an error is left for the commit to meet.
func (s *Store) claimAhead(btx *bolt.Tx) {
	used := btx.Size()
	grown := used - s.used
	if s.used = used; used < s.claimed || grown > growBy/16 { // large commits gain nothing
		return
	}
	if info, err := s.db.file.Stat(); err == nil && info.Size() > used {
		s.claimed = min(info.Size(), used+growBy)
		_, _ = s.db.file.WriteAt(make([]byte, s.claimed-used), used)
	}
}

package documents

import (
	"time"

	"github.com/chilpan/chilpan/internal/board/protocol"
)

// settleTime is how long a file must have been left alone before its times can vouch for it. Some
// file systems keep them to two seconds, so a second edit within those would leave no trace.
const settleTime = 2 * time.Second

// A fileStat is what the system says of a file, and is different after any edit. It is
// empty if that is not sure. Take it before the file is read.
type fileStat string

func statOf(path string, now time.Time) fileStat {
	if stat, changed := systemStat(path); changed.Before(now.Add(-settleTime)) {
		return stat
	}
	return ""
}

// seal is the [protocol.Document.Stat] of a file that had this stat and digest. It holds only for
// that digest, and for the version and the encoding that it was made with.
func (s fileStat) seal(digest string, e Encoding) string {
	if s == "" || digest == unfinished {
		return ""
	}
	return hashOf(string(s) + digest + digestOf("", e))[:32]
}

// vouchesFor reports whether the file is as it was when its record was written, so that it need not be read.
func (s fileStat) vouchesFor(r protocol.Document, e Encoding) bool {
	return r.Stat != "" && r.Stat == s.seal(parseState(r.Digest).digest, e)
}

// digest returns the digest of a file, and its text unless its stat spared reading it.
func (u *upload) digest(f file, stat fileStat) (digest, text string, err error) {
	if stat.vouchesFor(u.records[f.source], u.options.Encoding) {
		return u.stateOf(f.source).digest, "", nil
	}
	text, err = f.load(u.options.Encoding)
	return digestOf(text, u.options.Encoding), text, err
}

//go:build unix

package documents

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// systemStat has the time of the file's last change of any sort, which unlike that of its last write no program can set.
func systemStat(path string) (_ fileStat, changed time.Time) {
	var s unix.Stat_t
	if unix.Stat(path, &s) != nil || s.Size == 0 { // a file that the kernel makes up as it is read has no size
		return "", time.Time{}
	}
	return fileStat(fmt.Sprint(s.Ino, s.Size, s.Mtim.Nano(), s.Ctim.Nano())), time.Unix(0, max(s.Mtim.Nano(), s.Ctim.Nano()))
}

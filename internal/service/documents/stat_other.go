//go:build !unix

package documents

import "time"

// systemStat is empty where a program can set all the times that [os.Stat] gives, so every file is read.
func systemStat(string) (_ fileStat, changed time.Time) { return "", time.Time{} }

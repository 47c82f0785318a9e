package documents

import (
	"fmt"
	"os"
)

// A meter tells how far an upload has come, by the bytes of its files.
type meter struct {
	show        func(done, total int64, text string)
	sizes       []int64
	done, total int64 // done leaves out the current file
	current     int   // from 1
	text        string
}

func newMeter(files []file, show func(done, total int64, text string)) meter {
	m := meter{show: show, sizes: make([]int64, len(files)+1)}
	for i, f := range files {
		if info, err := os.Stat(f.path); err == nil {
			m.sizes[i+1] = min(info.Size(), maxFileBytes)
			m.total += m.sizes[i+1]
		}
	}
	return m
}

// next moves on to f.
func (m *meter) next(f file) {
	m.done += m.sizes[m.current]
	m.current++
	m.text = fmt.Sprintf("file %d of %d: %s", m.current, len(m.sizes)-1, f.source)
	m.within(0, 1)
}

// within says that so many of the current file's entries are on their way.
func (m *meter) within(sent, entries int) {
	if m.show != nil && m.current > 0 {
		m.show(m.done+m.sizes[m.current]*int64(sent)/int64(max(entries, 1)), m.total, m.text)
	}
}

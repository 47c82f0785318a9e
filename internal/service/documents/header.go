package documents

import "slices"

// sampleRows is how many rows decide a table's separator and header.
const sampleRows = 100

// separatorOf returns the separator under which most of the first rows have the
// same number of cells, and those rows. Of equals, the one that is rarer in
// prose wins. A table of one column gets the comma.
func separatorOf(text string) (rune, []row) {
	best, most := ',', 0
	for _, separator := range "\t;,|" {
		if n := agreeing(sampleOf(text, separator)); n > most {
			best, most = separator, n
		}
	}
	return best, sampleOf(text, best)
}

func sampleOf(text string, separator rune) (sample []row) {
	for r, err := range rowsOf(text, separator) {
		if err != nil || len(sample) == sampleRows {
			break
		}
		sample = append(sample, r)
	}
	return sample
}

// agreeing counts the rows that are as wide as most, from the first that has
// several cells. It is zero if that looks like chance.
func agreeing(sample []row) int {
	first := slices.IndexFunc(sample, func(r row) bool { return r.width > 1 })
	if first < 0 {
		return 0
	}
	width, n := commonest(sample[first:], func(r row) int { return r.width })
	if first > 0 && (width == 1 || n == 1) {
		return 0
	}
	return n
}

// headerOf returns the index of the first row that is no title. A title is
// shorter than most rows: by half, or with a blank row between it and them.
func headerOf(sample []row) int {
	usual, _ := commonest(sample, func(r row) int { return len(r.cells) })
	if first := slices.IndexFunc(sample, func(r row) bool { return len(r.cells) > 1 }); first > 0 && agreeing(sample) > 0 {
		usual, _ = commonest(sample[first:], func(r row) int { return len(r.cells) })
	}
	header := slices.IndexFunc(sample, func(r row) bool { return len(r.cells) >= usual })
	for header > 0 {
		above := sample[header-1]
		if 2*len(above.cells) <= usual || above.number+1 < sample[header].number {
			break
		}
		header--
	}
	return header
}

// commonest returns the size that most rows have, the larger of equals, and how
// many have it.
func commonest(rows []row, sizeOf func(row) int) (size, n int) {
	counts := map[int]int{}
	for _, r := range rows {
		s := sizeOf(r)
		if counts[s]++; counts[s] > n || counts[s] == n && s > size {
			size, n = s, counts[s]
		}
	}
	return size, n
}

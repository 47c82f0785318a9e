package documents

import "strings"

// unfinished stands in for a digest while a file's entries are being written.
// It matches no text, so an upload that was interrupted is done again.
const unfinished = "unfinished"

// A stamp is what a board remembers of a file, kept as its Document's Digest.
//
// A Document covers one scope, while the lines of a .jsonl file may each name
// another. Such a file has a Document in each, and its stamp says where.
type stamp struct {
	digest string
	scopes []string
}

// stampSeparator is a control character, which no scope may hold.
const stampSeparator = "\n"

func parseStamp(text string) stamp {
	parts := strings.Split(text, stampSeparator)
	return stamp{digest: parts[0], scopes: parts[1:]}
}

func (s stamp) String() string {
	return strings.Join(append([]string{s.digest}, s.scopes...), stampSeparator)
}

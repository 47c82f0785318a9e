package blackboard

import (
	"strconv"
	"strings"
)

// Ids count up from 1 across all boards of a space. They are short because
// models read and write them.
type (
	// EntryID is written e17. A run has the id of its first entry.
	EntryID uint64
	// TaskID is written t9.
	TaskID uint64
	// CallID is written c5.
	CallID uint64
)

func (id EntryID) String() string { return formatID("e", id) }
func (id TaskID) String() string  { return formatID("t", id) }
func (id CallID) String() string  { return formatID("c", id) }

// MarshalText writes the id as in e17.
func (id EntryID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// MarshalText writes the id as in t9.
func (id TaskID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// MarshalText writes the id as in c5.
func (id CallID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads an id such as e17.
func (id *EntryID) UnmarshalText(text []byte) error { return parseID(id, text, "e", "an entry") }

// UnmarshalText reads an id such as t9.
func (id *TaskID) UnmarshalText(text []byte) error { return parseID(id, text, "t", "a task") }

// UnmarshalText reads an id such as c5.
func (id *CallID) UnmarshalText(text []byte) error { return parseID(id, text, "c", "a call") }

func formatID[ID ~uint64](prefix string, id ID) string {
	return prefix + strconv.FormatUint(uint64(id), 10)
}

func parseID[ID ~uint64](id *ID, text []byte, prefix, noun string) error {
	digits, ok := strings.CutPrefix(string(text), prefix)
	n, err := strconv.ParseUint(digits, 10, 64)
	if !ok || err != nil {
		return ErrInvalid.With("%.40q is not the id of %s, such as %s17", text, noun, prefix)
	}
	*id = ID(n)
	return nil
}

package store

import (
	"encoding/binary"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// PutVector stores what a model made of an entry, which may be nothing.
func (tx *Tx) PutVector(model string, e protocol.Embedding) {
	data, _ := binary.Append([]byte{}, binary.LittleEndian, e.Vector) // floats have a fixed size
	tx.put(vectors, key(model).id(uint64(e.Entry)), data)
}

// Vector returns what a model made of an entry, and whether it has been asked.
func (tx *Tx) Vector(model string, id bb.EntryID) ([]float32, bool) {
	data := tx.get(vectors, key(model).id(uint64(id)))
	vector := make([]float32, len(data)/4)
	_, _ = binary.Decode(data, binary.LittleEndian, vector) // it was sized to fit
	return vector, data != nil
}

package server

import (
	"errors"
	"io"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

const (
	backupPiece = 512 << 10 // as base64, this fits one NATS message
	// keepBackupFor bounds how long a client that has gone keeps freed pages from reuse.
	keepBackupFor = time.Minute
)

// A backup is one state of the file on its way to a client. It needs no room on
// the coordinator's disk.
type backup struct {
	mu    sync.Mutex
	file  *io.PipeReader
	start uint64          // of the last piece
	last  wire.Page[byte] // kept for a request that is sent again
}

func (r request) backup(at wire.Cursor) (wire.Page[byte], error) {
	b, err := r.backups.find("backup", at, keepBackupFor)
	if err != nil && at.Offset == 0 {
		file, w := io.Pipe()
		go func() { w.CloseWithError(r.store.CopyTo(w)) }()
		b, err = &backup{file: file}, nil
		r.backups.keep(at.ID, b, keepBackupFor, func() { _ = file.Close() })
	}
	if err != nil {
		return wire.Page[byte]{}, err
	}
	return b.piece(at.Offset)
}

func (b *backup) piece(offset uint64) (wire.Page[byte], error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch offset {
	case b.last.Last:
		data := make([]byte, backupPiece)
		n, err := io.ReadFull(b.file, data)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return wire.Page[byte]{}, err
		}
		b.start, b.last = offset, wire.Page[byte]{Items: data[:n], Last: offset + uint64(n), More: err == nil}
	case b.start:
	default:
		return wire.Page[byte]{}, bb.ErrInvalid.With("the backup is at byte %d, not %d", b.last.Last, offset)
	}
	return b.last, nil
}

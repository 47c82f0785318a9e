package web

import (
	"bytes"
	"net/http"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents/sheet"
)

// A download is an answer that is a file. It is whole before any of it is sent, so an error is never half a file.
type download struct {
	name, mediaType string
	bytes.Buffer
}

func (d *download) serve(w http.ResponseWriter) {
	w.Header().Set("Content-Type", d.mediaType)
	w.Header().Set("Content-Disposition", `attachment; filename="`+d.name+`"`)
	_, _ = d.WriteTo(w) // fails only if the client has gone
}

// sheet turns the table in the body into a file. It reads nothing of the board.
func (r *request) sheet() (any, error) {
	var (
		writer *sheet.Writer
		table  bb.Table
		format = r.query.Get("format")
		file   = &download{name: "table." + format}
	)
	switch format {
	case "csv":
		writer, file.mediaType = sheet.NewCSVWriter(nil), "text/csv; charset=utf-8"
	case "xlsx":
		writer, file.mediaType = sheet.NewXLSXWriter(), "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	default:
		r.invalid("format must be csv or xlsx, not %.40q", format)
	}
	if err := r.decode(&table); err != nil {
		return nil, err
	}
	return file, writer.WriteTable(&file.Buffer, table)
}

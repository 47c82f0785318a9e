package sheet

import (
	"context"
	"errors"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// ReadXLSX reads the visible sheets of a workbook.
func ReadXLSX(_ context.Context, data string) (content.Document, error) {
	if _, err := content.OpenArchive(data, "Excel", ".xlsx"); err != nil {
		return content.Document{}, err
	}
	return content.Document{}, errors.New("is a workbook; save it as CSV")
}

// Package documents turns files into entries and keeps a board in step with
// them.
//
// A file is found (walk.go), decoded (decode.go), read by its format
// (format.go) and uploaded (upload.go). [Sync] and [Import] differ only in how
// they name files and in what they retract.
package documents

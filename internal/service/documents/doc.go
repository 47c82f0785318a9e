// Package documents turns files into entries and keeps a board in step with them.
//
// A file is found (walk.go), decoded (decode.go), parsed by its format's reader
// (format.go), cut into passages (chunk.go) and uploaded (upload.go). [Sync] and
// [Import] differ only in how they name files and in what they retract.
package documents

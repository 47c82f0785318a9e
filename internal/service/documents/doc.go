// Package documents turns files into entries and keeps a board in step with them.
//
// A file is found (walk.go), named (name.go), loaded (load.go), parsed by its format's reader
// (format.go), cut into passages (chunk.go), matched with those that the board holds (keys.go)
// and uploaded (upload.go). [Sync] and [Import] differ only in how they name files and in what
// they retract. The larger readers are packages of their own, and return a [content.Document].
package documents

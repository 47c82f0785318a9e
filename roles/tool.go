package roles

// A tool is one entry of a team file's tools.
type tool struct {
	name      string
	neverWhen string
}

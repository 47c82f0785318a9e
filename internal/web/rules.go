package web

// rules are what a run or a board names by digest: its limits, and which roles gather.
func (r *request) rules() (any, error) { return r.board.Rules(r.ctx, r.http.PathValue("digest")) }

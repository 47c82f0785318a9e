package roles

// A gauge is an endpoint as one job knows it. What the agent learns meanwhile
// reaches it only between the job's own requests. So the views that lead up to a
// request are all fitted alike, and its receipt can say how.
type gauge struct {
	*endpoint
	scale  float64
	window int // zero if none is known
}

// endpoint returns the job's gauge of one that the agent opened when it was made.
func (j *job) endpoint(m model) *gauge {
	e := j.agent.endpoints.find(m)
	if j.gauges[e] == nil {
		j.gauges[e] = &gauge{endpoint: e}
		j.refresh(j.gauges[e])
	}
	return j.gauges[e]
}

func (j *job) refresh(g *gauge) {
	if j.rehearsal != nil {
		g.scale, g.window = j.rehearsal.learned(g.name)
	} else {
		g.scale, g.window = g.learned()
	}
}

// within returns a budget and a reply cap, shrunk alike to the server's window.
func (g *gauge) within(budget, reply int) (int, int) {
	if g.window == 0 || g.window >= budget {
		return budget, reply
	}
	return g.window, max(reply*g.window/budget, 1)
}

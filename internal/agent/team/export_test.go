package team

// Helpers for lint_test.go, which is outside the package because it needs an agent's prompts.
var (
	ClearModelEnv, ParseTeam, WantSame             = clearModelEnv, parseTeam, wantSame
	TeamWith, WriterWhen, WriterWith, WriterWrites = teamWith, writerWhen, writerWith, writerWrites
	LeastTeam                                      = leastTeam
)

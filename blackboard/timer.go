package blackboard

// A Timer posts an entry when its time comes.
type Timer struct {
	Name string `json:"name"`
}

package wire

// textSubject carries replies as models write them. It bypasses the coordinator,
// and nothing on it is stored.
func textSubject(space, board string) string { return "chilpan." + space + ".text." + board }

// SendText publishes a piece of a reply, if the link happens to be connected.
func (l *Link) SendText(board string, body []byte) {
	l.mu.Lock()
	s := l.session
	l.mu.Unlock()
	if s != nil {
		_ = s.conn.Publish(textSubject(s.address.Space, board), body) // only a hint
	}
}

// ListenText gives hear each piece on any board. It must not block.
func (l *Link) ListenText(hear func(body []byte)) (stop func()) {
	return l.add(&listener{subject: func(space string) string { return textSubject(space, "*") }, hear: hear})
}

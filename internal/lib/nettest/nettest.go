// Package nettest gives tests an address at which nothing listens. Only tests import it.
package nettest

import (
	"net"
	"testing"
)

// Refusing returns a loopback address that refuses connections until the test ends. The port of a
// server that was closed would not do, since the system may give it to the next server that starts.
// This one is the near end of a connection that stays open.
func Refusing(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}} // bound, so that no other connection shares the port
	conn, err := dialer.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}

//go:build unix

package replica_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const nodeConfig = `
server_name: n%d
listen: %s
http: %s
jetstream { store_dir: %q, sync_interval: always }
cluster { name: test, listen: %s, routes: [%s] }
`

// A cluster is three NATS nodes on loopback.
type cluster struct {
	t        testing.TB
	urls     []string
	monitors []string
	stores   []string
	nodes    []*process
	js       jetstream.JetStream
}

func newCluster(t testing.TB) *cluster {
	c, addresses := &cluster{t: t}, freeAddresses(t, 9)
	c.monitors = addresses[6:]
	routes := `"nats://` + strings.Join(addresses[3:6], `", "nats://`) + `"`
	for i, address := range addresses[:3] {
		dir := t.TempDir()
		config := filepath.Join(dir, "nats.conf")
		must(t, os.WriteFile(config, fmt.Appendf(nil, nodeConfig, i, address, c.monitors[i], dir, addresses[3+i], routes), 0o600))
		c.stores = append(c.stores, dir)
		c.urls, c.nodes = append(c.urls, "nats://"+address), append(c.nodes, spawn(t, asNode, config))
	}
	for _, node := range c.nodes {
		node.says("Server is ready")
	}
	conn, err := nats.Connect(c.url(), nats.MaxReconnects(-1), nats.PingInterval(time.Second), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	must(t, err)
	t.Cleanup(conn.Close)
	c.js, err = jetstream.New(conn, jetstream.WithDefaultTimeout(time.Second))
	must(t, err)
	eventually(t, "JetStream", func() bool {
		return slices.ContainsFunc(c.nodes, func(node *process) bool { return node.said("new JetStream cluster metadata leader") })
	})
	return c
}

// freeAddresses reserves ports for processes that have yet to start. One from
// listening on port 0 would not do: once closed, the system may give it to the
// next who asks. These lie below the ports that it gives out, and other tests
// keep off them while the UDP port of the same number is held.
func freeAddresses(t testing.TB, n int) (addresses []string) {
	for port := 20_000; len(addresses) < n; port++ {
		if port == 32_768 {
			t.Fatal("no ports are free")
		}
		address := fmt.Sprint("127.0.0.1:", port)
		lock, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { lock.Close() })
		if listener, err := net.Listen("tcp", address); err == nil {
			must(t, listener.Close())
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func TestClustersShareNoPort(t *testing.T) {
	var all []string
	for range 40 {
		all = append(all, freeAddresses(t, 9)...)
	}
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(all)))); distinct != len(all) {
		t.Errorf("only %d of %d addresses differ", distinct, len(all))
	}
}

func (c *cluster) url() string { return strings.Join(c.urls, ",") }

// stream returns a space's log, with its present state.
func (c *cluster) stream(space string) (stream jetstream.Stream) {
	c.t.Helper()
	eventually(c.t, "the stream", func() bool {
		var err error
		stream, err = c.js.Stream(context.Background(), "chilpan-"+space)
		return err == nil && stream.CachedInfo().Cluster.Leader != ""
	})
	return stream
}

// streamLeader returns the index of the node that leads a space's log.
func (c *cluster) streamLeader(space string) int {
	return int(c.stream(space).CachedInfo().Cluster.Leader[1] - '0')
}

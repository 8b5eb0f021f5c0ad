package manage_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/registry"
)

func TestATunnelsRegisteredServersAreReadByKey(t *testing.T) {
	t.Parallel()
	d := newTunnelDesk(t)
	d.Jobs.Wait()
	serverID, servers := d.Registered("desk").ID, registry.Servers.Query(d.Org).Partition
	var queries atomic.Int32
	d.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "query" && trip.Keys[0].Partition == servers {
			queries.Add(1)
		}
		return do()
	})
	rig.Equal(t, "its server", rig.Get[api.Tunnel](d.Rig, "/tunnels/office").Servers[0].ServerID, serverID)
	d.NewTunnel("lab")
	call(d.Rig, d.Admin.Key, "DELETE /tunnels/lab", "").OK()
	rig.Equal(t, "reads of all servers", queries.Load(), 0)

	d.office.Connect(map[string]http.RoundTripper{"wiki": d.transports["desk"]})
	rig.Get[api.Tunnel](d.Rig, "/tunnels/office")
	rig.Equal(t, "a free prefix takes such a read", queries.Load() > 0, true)
}
